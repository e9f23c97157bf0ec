//! Classifies an image with ResNet-18.

use std::fs;
use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use nd4rs::ops;
use nd4rs_models::resnet::{REPOSITORY, ResNet};
use nd4rs_models::{Source, picture};
use serde_json::Value;

/// timm's repository does not name the classes, and this one's configuration does.
const NAMES_REPOSITORY: &str = "microsoft/resnet-50";

/// Prints the five likeliest ImageNet classes of an image, by ResNet-18.
#[derive(Parser)]
#[command(name = "classify")]
struct Options {
    /// A folder with model.safetensors, and for the names of the classes a config.json with
    /// `id2label`. Without it, they come from Hugging Face.
    #[arg(long, value_name = "FOLDER")]
    model: Option<PathBuf>,
    /// A JPEG or PNG file.
    image: PathBuf,
}

fn main() -> Result<()> {
    let Options { model, image } = Options::parse();
    let image = picture::load(&image)?;
    let logits = ResNet::load(&Source::new(model.clone(), REPOSITORY))?.forward(image.view())?;
    let [shares, classes] = ops::top_k(&ops::softmax(&logits).run()?).k(5).run()?;

    let names = names(&Source::new(model, NAMES_REPOSITORY)).unwrap_or_default();
    for (share, class) in shares.as_slice::<f32>()?.iter().zip(classes.as_slice::<i64>()?) {
        let name = names[class.to_string()].as_str().unwrap_or_default();
        writeln!(stdout(), "{:5.1}%  {class:3}  {name}", 100.0 * share)?;
    }
    Ok(())
}

fn names(source: &Source) -> Result<Value> {
    let mut config: Value = serde_json::from_slice(&fs::read(source.file("config.json")?)?)?;
    Ok(config.get_mut("id2label").map(Value::take).unwrap_or_default())
}
