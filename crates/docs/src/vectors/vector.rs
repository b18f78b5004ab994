//! A vector with one byte for each dimension, and the cosine of two of them.

/// The most dimensions that a model may have. The sum in [`dot`] cannot overflow below this.
pub const MAX_DIMENSIONS: usize = 16_384;
/// The most pairs of dimensions for which the sums in [`dot_of_block`] cannot overflow.
const BLOCK_PAIRS: usize = 256;
/// The least cosine of two answers for one text that still count as the same model's. Another
/// processor or quantisation changes a vector slightly, and another model changes all of it.
const SAME_MODEL: f32 = 0.97;

#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    /// Each byte is an `i8`.
    pub bytes: Vec<u8>,
    /// The factor that gives the vector a length of one. It is zero if the vector is.
    pub scale: f32,
}

/// A vector that is about to be compared with many others.
pub struct Target {
    /// The values at the even positions, and those at the odd ones.
    evens: Vec<i16>,
    odds: Vec<i16>,
    scale: f32,
}

impl Vector {
    /// Returns `None` for numbers that no model gives.
    pub fn new(values: &[f32]) -> Option<Self> {
        let is_valid = (1..=MAX_DIMENSIONS).contains(&values.len())
            && values.iter().all(|value| value.is_finite());
        let largest = values.iter().fold(f32::MIN_POSITIVE, |most, value| value.abs().max(most));
        let rounded = values.iter().map(|value| (value / largest * 127.0).round() as i8);
        let squares: i64 = rounded.clone().map(|value| i64::from(value).pow(2)).sum();
        let length = (squares as f32).sqrt();
        let bytes = rounded.map(i8::cast_unsigned).collect();
        is_valid.then_some(Self { bytes, scale: if length > 0.0 { length.recip() } else { 0.0 } })
    }

    /// Whether one model could have given both vectors for the same text.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self == other
            || self.bytes.len() == other.bytes.len()
                && self.target().cosine(&other.bytes, other.scale) >= SAME_MODEL
    }

    pub fn target(&self) -> Target {
        let [evens, odds] = [0, 1].map(|first| {
            self.bytes.iter().skip(first).step_by(2).map(|it| it.cast_signed().into()).collect()
        });
        Target { evens, odds, scale: self.scale }
    }
}

impl Target {
    pub fn cosine(&self, bytes: &[u8], scale: f32) -> f32 {
        dot(&self.evens, &self.odds, bytes) as f32 * self.scale * scale
    }
}

fn dot(evens: &[i16], odds: &[i16], bytes: &[u8]) -> i32 {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let blocks =
        pairs.chunks(BLOCK_PAIRS).zip(evens.chunks(BLOCK_PAIRS)).zip(odds.chunks(BLOCK_PAIRS));
    let sum: i32 = blocks.map(|((pairs, evens), odds)| dot_of_block(evens, odds, pairs)).sum();
    let last = rest.first().zip(evens.last());
    sum + last.map_or(0, |(a, b)| i32::from(a.cast_signed()) * i32::from(*b))
}

/// The compiler turns this into SIMD instructions, at their full width only if all values have 16
/// bits. So two bytes are read as one lane and split by shifts, and the upper and lower bytes of
/// the products are summed apart. The sum of two products still fits in a lane.
fn dot_of_block(evens: &[i16], odds: &[i16], pairs: &[[u8; 2]]) -> i32 {
    let (mut upper, mut lower) = (0_i16, 0_u16);
    for ((pair, even), odd) in pairs.iter().zip(evens).zip(odds) {
        let pair = i16::from_le_bytes(*pair);
        let (low, high) = ((pair << 8) >> 8, pair >> 8);
        let products = low.wrapping_mul(*even).wrapping_add(high.wrapping_mul(*odd));
        upper += products >> 8;
        lower += products.cast_unsigned() & 0xff;
    }
    i32::from(upper) * 256 + i32::from(lower)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cosine_does_not_depend_on_lengths() {
        let [a, b] = [[3.0, -4.0], [0.004, -0.003]].map(|values| Vector::new(&values).unwrap());
        assert!((a.target().cosine(&b.bytes, b.scale) - 0.96).abs() < 0.005);
    }

    #[test]
    fn every_dimension_counts_with_its_sign() {
        for length in (1..40).chain([511, 512, 513, MAX_DIMENSIONS]) {
            let values: Vec<_> = (0..length).map(|at| [-1.0, -1.0, 1.0][at % 3]).collect();
            let vector = Vector::new(&values).unwrap();
            assert!((vector.target().cosine(&vector.bytes, vector.scale) - 1.0).abs() < 1e-5);
        }
    }

    #[test]
    fn a_zero_vector_is_near_nothing_and_an_infinite_one_is_refused() {
        let zero = Vector::new(&[0.0, 0.0]).unwrap();
        assert_eq!(zero.target().cosine(&[1, 1], 0.7), 0.0);
        assert!(Vector::new(&[f32::INFINITY]).is_none() && Vector::new(&[]).is_none());
    }
}
