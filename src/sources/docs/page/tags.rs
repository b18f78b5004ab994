//! Takes the HTML and JSX tags out of lines of Markdown.

/// Remembers what is still open at the end of a line.
#[derive(Default)]
pub struct Stripper {
    /// The text that ends the tag, comment or script that the last line left open.
    closer: Option<&'static str>,
}

impl Stripper {
    pub fn is_inside(&self) -> bool {
        self.closer.is_some()
    }

    /// The text between the tags, which is never longer than the line.
    pub fn strip(&mut self, mut line: &str) -> String {
        let mut text = String::new();
        loop {
            if let Some(closer) = self.closer {
                let Some((_, rest)) = line.split_once(closer) else { return text };
                (line, self.closer) = (rest, None);
                text.push(' ');
            }
            let mut openers = line.match_indices(['<', '{']);
            let Some((at, closer)) = openers.find_map(|(at, _)| Some((at, closer(&line[at..])?)))
            else {
                return text + line;
            };
            text.push_str(&line[..at]);
            (line, self.closer) = (&line[at + 1..], Some(closer));
        }
    }
}

fn closer(markup: &str) -> Option<&'static str> {
    let special =
        [("<!--", "-->"), ("{/*", "*/}"), ("<script", "</script>"), ("<style", "</style>")];
    let is_tag = markup
        .strip_prefix('<')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/'));
    let special = special.into_iter().find(|(opener, _)| markup.starts_with(opener));
    special.map(|(_, closer)| closer).or(is_tag.then_some(">"))
}

/// The `name` or `id` of a tag such as `<a name="setup">`.
pub fn anchor(tag: &str) -> Option<String> {
    let (_, rest) = tag.split_once(" name=\"").or_else(|| tag.split_once(" id=\""))?;
    Some(rest.split_once('"')?.0.to_owned())
}
