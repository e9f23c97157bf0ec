//! Calls an op through its typed function, and says whether it is also registered.

use nd4rs::ndarray::array;

fn main() -> Result<(), nd4rs::Error> {
    let z = nd4rs::ops::biasadd(&array![[2.0]], &array![6.0]).run()?;
    println!("{} {}", z.view().reshape([1])?, nd4rs::op("biasadd").is_ok());
    Ok(())
}
