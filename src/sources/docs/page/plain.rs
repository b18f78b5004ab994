//! Text with no markup.

use super::builder::Builder;

pub fn read(text: &str, page: &mut Builder) {
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        match line.trim() {
            "" => page.block(at),
            _ => page.prose(at, line.trim_start()),
        }
        at += line.len();
    }
}
