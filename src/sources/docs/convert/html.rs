//! An HTML page's content as Markdown, without what surrounds it on every page.

use htmd::element_handler::Handlers;
use htmd::node::Node;
use htmd::{Element, HtmlToMarkdown};

use super::{Body, Converted};

const NEVER_CONTENT: [&str; 11] = [
    "head", "script", "style", "noscript", "template", "nav", "svg", "iframe", "button", "select",
    "dialog",
];
/// Content or not, according to their place and attributes.
const CONTAINERS: [&str; 11] =
    ["header", "footer", "aside", "div", "section", "form", "ul", "ol", "p", "span", "a"];
const CHROME_ROLES: [&str; 5] = ["navigation", "banner", "contentinfo", "search", "menu"];
/// As ids or classes, on pages that have no landmarks, and on the links that generators add to headings.
const CHROME_NAMES: [&str; 9] = [
    "nav",
    "navbar",
    "navigation",
    "sidebar",
    "breadcrumb",
    "breadcrumbs",
    "footer",
    "headerlink",
    "hash-link",
];

pub fn convert(html: &str) -> Result<Converted, String> {
    let converter = HtmlToMarkdown::builder()
        .skip_tags(NEVER_CONTENT.to_vec())
        .add_handler(CONTAINERS.to_vec(), |handlers: &dyn Handlers, element: &Element| {
            if is_chrome(element.node) { None } else { handlers.fallback(element) }
        })
        // The source of an image may be the whole image.
        .add_handler(vec!["img"], |_: &dyn Handlers, element: &Element| {
            element.node.attr("alt").map(|alt| alt.replace(['\n', '<', '['], " ").into())
        })
        .build();
    let unreadable = |_| "it is not readable as HTML; save it again".to_owned();
    let tree = converter.html_to_tree(html).map_err(unreadable)?;
    let root = tree.root();
    let markdown =
        converter.convert(&root.find(is_main).unwrap_or(tree.root())).map_err(unreadable)?;
    let head = root.find(|node| node.tag_name() == Some("head"));
    let title = head.and_then(|head| head.find(|node| node.tag_name() == Some("title")));
    let title = title.and_then(|title| Some(title.first_child()?.text()?.to_string()));
    Ok(Converted { title, body: Body::Markdown(markdown) })
}

fn is_main(node: &Node) -> bool {
    node.tag_name() == Some("main") || node.attr("role").is_some_and(|role| &*role == "main")
}

fn is_chrome(node: &Node) -> bool {
    let has = |name: &str, words: &[&str]| {
        node.attr(name)
            .is_some_and(|value| value.split_whitespace().any(|word| words.contains(&word)))
    };
    let is_named =
        has("role", &CHROME_ROLES) || has("class", &CHROME_NAMES) || has("id", &CHROME_NAMES);
    // An article has headers and asides of its own.
    let is_outer = matches!(node.tag_name(), Some("header" | "footer" | "aside"))
        && !std::iter::successors(node.parent(), Node::parent).any(|above| {
            is_main(&above) || matches!(above.tag_name(), Some("article" | "section"))
        });
    // A name can mislead: `<section id="navigation">` may be a chapter about navigation.
    let opens_with_heading = || {
        let children = node.children();
        let mut tags =
            children.iter().filter(|child| child.tag_name().is_some_and(|tag| tag != "span"));
        tags.next().is_some_and(|first| matches!(first.tag_name(), Some("h1" | "h2" | "h3")))
    };
    is_outer
        || is_named
            && (node.attr("id").is_none() || has("role", &CHROME_ROLES) || !opens_with_heading())
}
