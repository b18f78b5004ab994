//! A quick test of whether a word may have one of a few stems, which saves stemming most words.

/// A set of the first two bytes of words. Only five bits of each count, so it ignores ASCII case,
/// and admits some other words too.
pub struct Initials([u32; 32]);

impl Initials {
    pub const ANY: Self = Self([u32::MAX; 32]);

    /// Stemming changes only a word's ending, and leaves at most two new letters, as it does in
    /// `dying` and `die`. The first letter always stays.
    pub fn of_stems<'a>(stems: impl Iterator<Item = &'a str>) -> Self {
        let mut seconds = [0; 32];
        for stem in stems {
            match *stem.as_bytes() {
                [first, second, _, _, ..] => seconds[low_bits(first)] |= 1 << low_bits(second),
                [first, ..] => seconds[low_bits(first)] = u32::MAX,
                [] => {}
            }
        }
        Self(seconds)
    }

    pub fn admit(&self, word: &[u8]) -> bool {
        let [first, second] = [0, 1].map(|at| word.get(at).map_or(0, |byte| low_bits(*byte)));
        self.0[first] >> second & 1 == 1
    }
}

fn low_bits(byte: u8) -> usize {
    usize::from(byte % 32)
}
