//! Resources: a family that can be listed, and one that exists only as a template.

use toolbooth::registry::{
    Content, Contents, Context, Data, Family, Pending, Registry, Resource, Resources,
};

pub const TEXT: &str = "test://static-text";
const PIXEL: &[u8] = include_bytes!("pixel.png");

pub fn add(own: &mut Registry) {
    // The first family whose template begins like a URI answers for it, so the narrower one is first.
    own.add_resources(Shelf {
        family: family("records", "test://template/{id}/data"),
        listed: &[],
        find: |uri| {
            let id = uri.strip_prefix("test://template/")?.strip_suffix("/data")?;
            Some(text(format!("This is record {id}.")))
        },
    });
    own.add_resources(Shelf {
        family: family("samples", "test://{name}"),
        listed: &["test://static-binary", TEXT, "test://watched-resource"],
        find: |uri| match uri {
            "test://static-binary" => {
                Some(Contents { mime_type: "image/png", data: Data::Binary(PIXEL.into()) })
            }
            TEXT | "test://watched-resource" => Some(text("This never changes.".into())),
            _ => None,
        },
    });
}

pub fn image() -> Content {
    Content::Image { mime_type: "image/png", bytes: PIXEL.into() }
}

pub fn embedded(uri: &str) -> Content {
    Content::Embedded { uri: uri.into(), contents: text("This came with the message.".into()) }
}

fn text(text: String) -> Contents {
    Contents { mime_type: "text/plain", data: Data::Text(text) }
}

fn family(name: &str, template: &str) -> Family {
    Family {
        name: name.into(),
        description: format!("The {name} that the suite reads."),
        template: template.into(),
        reader: String::new(),
        scopes: Vec::new(),
    }
}

struct Shelf {
    family: Family,
    /// Sorted, so that a page can begin after any of them.
    listed: &'static [&'static str],
    find: fn(&str) -> Option<Contents>,
}

impl Resources for Shelf {
    fn family(&self) -> &Family {
        &self.family
    }

    fn list<'a>(
        &'a self,
        after: Option<&'a str>,
        limit: usize,
        _: &'a Context,
    ) -> Pending<'a, Vec<Resource>> {
        let page = self.listed.iter().filter(|uri| Some(**uri) > after).filter_map(|&uri| {
            let (name, mime_type) = (uri.replace("test://", ""), (self.find)(uri)?.mime_type);
            Some(Resource { uri: uri.into(), name, title: None, mime_type, bytes: None })
        });
        Box::pin(std::future::ready(Ok(page.take(limit).collect())))
    }

    fn read<'a>(&'a self, uri: &'a str, _: &'a Context) -> Pending<'a, Option<Contents>> {
        Box::pin(async { Ok((self.find)(uri)) })
    }
}
