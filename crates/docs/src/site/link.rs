//! Makes the link to a section from a collection's `url`.

use toolbooth_util::uri::encode;

use super::route::{Route, usual};
use crate::index::Entry;

/// Whether the links lead to the files in a repository, as GitHub and GitLab show them.
pub fn leads_to_files(template: &str) -> bool {
    template.contains("/blob/") && template.contains("{path}")
}

/// Returns `None` if it is not known where the site has the page.
pub fn to(template: &str, page: &Entry, anchor: &str) -> Option<String> {
    let link = match (template.split_once("{page}"), page.route()) {
        (None, _) => template.to_owned(),
        (_, Route::Unknown) => return None,
        (_, Route::Exact(url)) if url.contains("://") => url.to_string(),
        (Some((before, _)), Route::Exact(path)) => format!("{before}{}", encode(path)),
        (Some((before, after)), route) => {
            let route = if let Route::Page(route) = route { route } else { usual(&page.path) };
            // A folder's page is `guide/` or `guide/index.html`.
            let is_folder = route.is_empty() || route.ends_with('/');
            let name = if is_folder && after.starts_with('.') { "index" } else { "" };
            let after = after.strip_prefix('/').filter(|_| is_folder).unwrap_or(after);
            let route =
                route.strip_suffix('/').filter(|_| template.ends_with('}')).unwrap_or(route);
            format!("{before}{}{name}{after}", encode(route))
        }
    };
    let link = link.replace("{path}", &encode(&page.path).to_string());
    let Ok(mut url) = url::Url::parse(&link) else { return Some(link) };
    // A site that keeps its route in the fragment has no room for an anchor.
    if !anchor.is_empty() && url.fragment().is_none() {
        url.set_fragment(Some(anchor));
    }
    Some(url.into())
}
