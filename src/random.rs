//! Random identifiers.

/// `N` bytes from the operating system's generator, in hexadecimal.
pub fn hex<const N: usize>() -> String {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a random generator");
    crate::wording::hex(&bytes)
}
