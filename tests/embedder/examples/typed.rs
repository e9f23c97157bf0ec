//! Calls an op through its typed function, and says whether it is also registered.

fn main() -> Result<(), nd4rs::Error> {
    let z = nd4rs::ops::cube(&nd4rs::ndarray::array![2]).run()?;
    println!("{z} {}", nd4rs::op("cube").is_ok());
    Ok(())
}
