//! How a table stands in a section's prose. Each row is indexed once, as it is. Only for a snippet
//! is each cell given its column's heading, so that any part of the table can be quoted.

use std::borrow::Cow;

use toolbooth_util::text::clipped;

/// The control characters that start the header and any other row, and that end a cell.
pub const HEADER: char = '\u{1c}';
pub const ROW: char = '\u{1e}';
pub const CELL_END: char = '\u{1f}';
/// What stands between two cells in a snippet.
pub const BETWEEN_CELLS: &str = " | ";
const LONGEST_HEADING: usize = 60;

/// Writes each row as `Region: East | Hotel: 160`.
pub fn with_headings(prose: &str) -> Cow<'_, str> {
    if !prose.contains(CELL_END) {
        return prose.into();
    }
    let (mut blocks, mut headings) = (prose.split("\n\n").peekable(), Vec::new());
    let mut written = String::with_capacity(prose.len() * 2);
    while let Some(block) = blocks.next() {
        let cells = block.trim_start_matches([HEADER, ROW]).split(CELL_END).map(str::trim);
        if block.starts_with(HEADER) && blocks.peek().is_some_and(|next| next.starts_with(ROW)) {
            headings = cells.map(|heading| clipped(heading, LONGEST_HEADING)).collect();
            continue;
        }
        let mut separator = "";
        for (column, text) in cells.enumerate().filter(|(_, text)| !text.is_empty()) {
            written.push_str(std::mem::replace(&mut separator, BETWEEN_CELLS));
            let heading =
                headings.get(column).filter(|it| block.starts_with(ROW) && !it.is_empty());
            if let Some(heading) = heading {
                written.extend([heading, ": "]);
            }
            written.push_str(text);
        }
        written.push_str(if blocks.peek().is_some() { "\n\n" } else { "" });
    }
    written.into()
}
