//! A model's chat template.

use anyhow::{Context, Result};
use minijinja::{Environment, Error, ErrorKind, context};
use serde_json::Value;

use crate::Source;

/// The text of a conversation in which the user has said `message`, and the model is to answer.
pub fn prompt(source: &Source, message: &str) -> Result<String> {
    let config: Value = source.json("tokenizer_config.json")?;
    let template = match source.local_file("chat_template.jinja") {
        Some(path) => std::fs::read_to_string(path)?,
        None => config["chat_template"]
            .as_str()
            .context("the model has no chat template, so use `--raw`")?
            .to_owned(),
    };
    // Templates are written for Python's Jinja, as transformers sets it up.
    let mut jinja = Environment::new();
    jinja.set_trim_blocks(true);
    jinja.set_lstrip_blocks(true);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |reason: String| {
        Err::<(), _>(Error::new(ErrorKind::InvalidOperation, reason))
    });
    let token =
        |name: &str| config[name].as_str().or(config[name]["content"].as_str()).unwrap_or_default();
    let variables = context! {
        messages => [context! { role => "user", content => message }],
        add_generation_prompt => true,
        bos_token => token("bos_token"),
        eos_token => token("eos_token"),
    };
    jinja.render_str(&template, variables).context("cannot apply the chat template")
}
