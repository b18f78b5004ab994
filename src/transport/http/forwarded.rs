//! Finds the client's address behind the proxies that the config trusts.

use std::net::{IpAddr, SocketAddr};

use actix_web::HttpRequest;
use actix_web::http::header::X_FORWARDED_FOR;

use crate::protocol::Dispatcher;

/// Each proxy appends the address that called it, so the list is read from its end. Whatever comes
/// before the first address that is not a trusted proxy's is only the client's own claim.
pub fn client_address(dispatcher: &Dispatcher, request: &HttpRequest) -> Option<IpAddr> {
    let mut address = request.peer_addr()?.ip().to_canonical();
    let lines = request.headers().get_all(X_FORWARDED_FOR).rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')).peekable();
    let Some(service) = hops.peek().map(|_| dispatcher.service()) else { return Some(address) };
    for hop in hops {
        let is_trusted = service.trusted_proxies.iter().any(|it| it.contains(&address));
        match parse(hop).filter(|_| is_trusted) {
            Some(before) => address = before.to_canonical(),
            None => break,
        }
    }
    Some(address)
}

/// Some proxies add the port.
fn parse(hop: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(hop).ok()?.trim();
    let bare = text.trim_matches(['[', ']']).parse().ok();
    bare.or_else(|| Some(text.parse::<SocketAddr>().ok()?.ip()))
}
