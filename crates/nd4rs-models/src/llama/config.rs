//! `config.json`.

use std::f32::consts::TAU;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::Source;

/// The fields that matter here, with the defaults of transformers.
#[derive(Debug, Deserialize)]
pub struct Config {
    pub(super) hidden_size: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: Option<usize>,
    rms_norm_eps: Option<f64>,
    hidden_act: Option<String>,
    #[serde(default)]
    pub(super) tie_word_embeddings: bool,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Later versions of transformers keep both of those here.
    rope_parameters: Option<Rope>,
    /// One token, or a list.
    #[serde(default)]
    eos_token_id: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Config {
    /// It refuses any architecture but Llama's.
    pub fn load(source: &Source) -> Result<Config> {
        let mut all: Value = source.json("config.json")?;
        let kind = &all["model_type"];
        ensure!(
            kind == "llama",
            "the architecture {kind} is not known: config.json must have the model_type \"llama\""
        );
        if source.local_file("generation_config.json").is_some() {
            let ends = source.json::<Value>("generation_config.json")?.get("eos_token_id").cloned();
            ends.into_iter().for_each(|ends| all["eos_token_id"] = ends);
        }
        let config: Config = serde_json::from_value(all).context("cannot read config.json")?;
        let activation = config.hidden_act.as_deref().unwrap_or("silu");
        ensure!(activation == "silu", "the hidden_act `{activation}` is not known");
        let sizes = [
            config.num_attention_heads,
            config.key_value_heads(),
            config.head_width(),
            config.num_hidden_layers,
        ];
        ensure!(
            sizes.iter().all(|size| (1..=1 << 12).contains(size)),
            "config.json has heads or layers that no model has"
        );
        Ok(config)
    }

    /// The most tokens that the model takes.
    pub fn context(&self) -> usize {
        self.max_position_embeddings.unwrap_or(2048)
    }

    /// Whether `token` ends a text.
    pub fn is_end(&self, token: u32) -> bool {
        self.eos_token_id == token
            || self.eos_token_id.as_array().is_some_and(|ends| ends.contains(&token.into()))
    }

    pub(super) fn key_value_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub(super) fn head_width(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    pub(super) fn epsilon(&self) -> f64 {
        self.rms_norm_eps.unwrap_or(1e-6)
    }

    /// The angle that each pair of a head's features turns by, from one position to the next.
    pub(super) fn frequencies(&self) -> Result<Vec<f32>> {
        let (plain, width) = (Rope::default(), self.head_width());
        let rope = self.rope_parameters.as_ref().or(self.rope_scaling.as_ref()).unwrap_or(&plain);
        let base = rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0);
        // The share of a frequency that scaling leaves alone.
        let kept = |frequency: f32| match rope
            .rope_type
            .as_ref()
            .or(rope.r#type.as_ref())
            .map_or("default", |kind| kind)
        {
            "default" => Ok(1.0),
            "linear" if rope.factor > 0.0 => Ok(0.0),
            "llama3" if rope.factor > 0.0 => {
                let turns = rope.original_max_position_embeddings * frequency / TAU;
                Ok(((turns - rope.low_freq_factor)
                    / (rope.high_freq_factor - rope.low_freq_factor))
                    .clamp(0.0, 1.0))
            }
            kind => bail!("the rope_type `{kind}` is not known, or has no factor"),
        };
        let scaled = |pair| {
            let frequency = base.powf((2 * pair) as f32 / width as f32).recip();
            kept(frequency).map(|kept| {
                if kept == 1.0 {
                    frequency
                } else {
                    frequency * (kept + (1.0 - kept) / rope.factor)
                }
            })
        };
        (0..width / 2).map(scaled).collect()
    }
}
