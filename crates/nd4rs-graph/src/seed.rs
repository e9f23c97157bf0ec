/// A seed that is unrelated to those for any other `seed` or `number`.
///
/// Resumed training depends on these values, so they must not change.
pub(crate) fn derive(seed: u64, number: u64) -> u64 {
    scramble(scramble(seed) ^ number)
}

/// [`derive`] for a name.
pub(crate) fn derive_for(seed: u64, name: &str) -> u64 {
    name.bytes().map(u64::from).fold(seed, derive)
}

/// `seed` as an argument, which may be declared signed or not.
pub(crate) fn as_argument(seed: u64) -> u64 {
    seed >> 1
}

/// One step of SplitMix64.
fn scramble(bits: u64) -> u64 {
    let mix = |bits: u64, shift: u32| bits ^ (bits >> shift);
    let bits =
        mix(bits.wrapping_add(0x9e37_79b9_7f4a_7c15), 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mix(mix(bits, 27).wrapping_mul(0x94d0_49bb_1331_11eb), 31)
}
