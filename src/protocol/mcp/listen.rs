//! Sends change notifications. MCP 2026-07-28 uses `subscriptions/listen`. Older revisions use the
//! connection itself or the GET stream, together with `resources/subscribe`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::changes::{Change, Seen};
use super::subscriptions::{MAX_URIS, Subscriptions, too_many_uris};
use super::{Call, Incomplete, negotiate, resources};
use crate::protocol::{Dispatcher, Outgoing, Peer, Refusal, Reply, RequestScope, Status};
use crate::rpc::{self, Error, Id};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The notifications that `subscriptions/listen` asks for. The acknowledgment echoes them.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_subscriptions: Vec<String>,
}

struct Stream<'a> {
    filter: Filter,
    subscriptions: Subscriptions,
    /// The id of the `subscriptions/listen`, which each of its messages carries.
    id: Option<Id<'a>>,
}

#[derive(Default, Serialize)]
struct Params<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    _meta: Option<Meta<'a>>,
    #[serde(flatten)]
    rest: Value,
}

#[derive(Serialize)]
struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/subscriptionId")]
    id: Id<'a>,
}

pub async fn listen(call: &Call<'_>) -> Result<Reply, Incomplete> {
    let RequestScope { dispatcher, peer, .. } = call.scope;
    let raw = call.params.get("notifications").map_err(Error::invalid_params)?;
    let cause = r#"`notifications` must be a filter, such as {"toolsListChanged": true}"#;
    let filter = raw.and_then(|raw| raw.read::<Filter>().ok());
    let mut filter = filter.ok_or_else(|| Error::invalid_params(cause))?;
    if peer.outbox.is_none() {
        let cause = "this is a stream, so Accept must allow text/event-stream";
        return Err(Refusal(Status::BadRequest, Error::invalid_request(cause)).into());
    }
    let uris = &mut filter.resource_subscriptions;
    if uris.len() > MAX_URIS {
        return Err(too_many_uris().into());
    }
    uris.retain(|uri| call.scope.resources_for(uri, &call.trace).is_some());
    let subscriptions = Subscriptions::default();
    uris.iter().try_for_each(|uri| subscriptions.add(uri))?;
    let (_permit, _waiting) = (call.scope.acquire_stream()?, peer.wait_for_client());
    let stream = Stream { filter, subscriptions, id: Some(call.id) };
    let agreed = stream.params(json!({"notifications": stream.filter}));
    let first = rpc::notification("notifications/subscriptions/acknowledged", &agreed);
    let reply = match stream.run(dispatcher, peer, Outgoing::Message(first), &call.cancel).await {
        Ok(()) => Reply::success(call.id, &stream.params(json!({"resultType": "complete"}))),
        Err(refusal) => refusal.reply_to(Some(call.id), peer),
    };
    if peer.headers.is_some() || call.cancel.is_cancelled() {
        return Ok(reply);
    }
    // A pipe or socket has no stream to close, so a cancellation notice marks the end instead.
    peer.send(Outgoing::Message(reply.body)).await;
    let notice = BTreeMap::from([("requestId", call.id)]);
    peer.send(Outgoing::Message(rpc::notification("notifications/cancelled", &notice))).await;
    Ok(Reply::UNANSWERED)
}

impl Dispatcher {
    /// Serves `GET /mcp`, until the stream ends.
    pub async fn listen_over_get(&self, peer: &Peer<'_>) -> Reply {
        match peer.headers.as_ref().map_or(Ok(None), negotiate::revision_in_headers) {
            Err(error) => return Refusal(Status::BadRequest, error).into(),
            Ok(Some(revision)) if revision.is_stateless() => {
                let name = revision.name();
                let cause =
                    format!("MCP {name} has no GET stream; send subscriptions/listen with POST");
                return Refusal(Status::WrongMethod, Error::invalid_request(cause)).into();
            }
            Ok(_) => {}
        }
        let session = peer.conversation().unwrap_or_else(toolbooth_util::random::hex::<16>);
        let replaced = CancellationToken::new();
        let join = |scope| self.in_flight.join(&scope, &session, Some(&replaced));
        let stream = match self.authorize(peer).and_then(join) {
            Ok(subscriptions) => Stream::of_everything(subscriptions),
            Err(refusal) => return refusal.into(),
        };
        let _ = stream.run(self, peer, Outgoing::Opened, &replaced).await;
        drop(stream);
        replaced.cancel();
        self.in_flight.leave(&session);
        Reply::UNANSWERED
    }

    /// Sends change notifications on a pipe or socket, once the client has sent `initialize`.
    pub async fn listen_on_connection(&self, peer: &Peer<'_>) {
        peer.initialized.notified().await;
        let stream =
            Stream::of_everything(peer.subscriptions.get_or_init(Subscriptions::default).clone());
        let _ = stream.run(self, peer, Outgoing::Opened, &peer.disconnected).await;
    }
}

pub async fn subscribe(call: &Call<'_>) -> Result<Value, Incomplete> {
    let (uri, scope) = (call.required("uri")?, call.scope);
    let resources =
        scope.resources_for(&uri, &call.trace).ok_or_else(|| resources::not_found(call, &uri))?;
    // Take a census now, so that a change after the reply is not mistaken for the initial state.
    let cx = call.context();
    scope.run_limited(&cx, async { resources.census(&cx).await }).await?;
    let subscriptions = match (&scope.peer.headers, scope.peer.conversation()) {
        (None, _) => scope.peer.subscriptions.get_or_init(Subscriptions::default).clone(),
        (Some(_), Some(session)) => scope.dispatcher.in_flight.join(scope, &session, None)?,
        (Some(_), None) => Err(Error::invalid_request("a subscription needs an Mcp-Session-Id"))?,
    };
    subscriptions.add(&uri)?;
    Ok(json!({}))
}

pub fn unsubscribe(call: &Call) -> Result<Value, Error> {
    let (uri, RequestScope { dispatcher, peer, .. }) = (call.required("uri")?, call.scope);
    let of_session = || dispatcher.in_flight.subscriptions(&peer.conversation()?);
    if let Some(subscriptions) = peer.subscriptions.get().cloned().or_else(of_session) {
        subscriptions.remove(&uri);
    }
    Ok(json!({}))
}

impl<'a> Stream<'a> {
    fn of_everything(subscriptions: Subscriptions) -> Self {
        let filter = Filter {
            tools_list_changed: true,
            prompts_list_changed: true,
            resources_list_changed: true,
            resource_subscriptions: Vec::new(),
        };
        Self { filter, subscriptions, id: None }
    }

    /// Sends `first`, and then each change. Fails when the caller is no longer authorized.
    async fn run(
        &self,
        dispatcher: &Dispatcher,
        peer: &Peer<'_>,
        first: Outgoing,
        cancel: &CancellationToken,
    ) -> Result<(), Refusal> {
        tokio::select! {
            biased;
            result = self.follow(dispatcher, peer, first) => result,
            () = cancel.cancelled() => Ok(()),
            () = peer.disconnected.cancelled() => Ok(()),
            () = peer.input_closed().cancelled() => Ok(()),
            () = dispatcher.closing.cancelled() => Ok(()),
        }
    }

    async fn follow(
        &self,
        dispatcher: &Dispatcher,
        peer: &Peer<'_>,
        first: Outgoing,
    ) -> Result<(), Refusal> {
        let mut reloads = dispatcher.current.subscribe();
        let mut seen = Seen::new(&dispatcher.authorize(peer)?);
        // Poll once before sending the first message, so that no change after it is missed.
        self.poll(&mut seen, dispatcher.authorize(peer)?).await;
        let mut messages = vec![first];
        loop {
            for message in messages {
                if !peer.send(message).await {
                    return Ok(());
                }
            }
            let _ = tokio::time::timeout(POLL_INTERVAL, reloads.changed()).await;
            let scope = dispatcher.authorize(peer)?;
            let mut changes = seen.lists(&scope);
            changes.extend(self.poll(&mut seen, scope).await);
            changes.dedup();
            messages = changes.into_iter().filter_map(|change| self.notice(change)).collect();
        }
    }

    async fn poll(&self, seen: &mut Seen, scope: RequestScope<'_>) -> Vec<Change> {
        match self.filter.resources_list_changed || !self.subscriptions.is_empty() {
            true => seen.resources(&scope, &self.subscriptions).await,
            false => Vec::new(),
        }
    }

    fn notice(&self, change: Change) -> Option<Outgoing> {
        let params = match &change {
            Change::Tools if self.filter.tools_list_changed => json!({}),
            Change::Prompts if self.filter.prompts_list_changed => json!({}),
            Change::Resources if self.filter.resources_list_changed => json!({}),
            Change::Content(uri) => json!({"uri": uri}),
            _ => return None,
        };
        Some(Outgoing::Message(rpc::notification(change.method(), &self.params(params))))
    }

    fn params(&self, rest: Value) -> Params<'a> {
        Params { _meta: self.id.map(|id| Meta { id }), rest }
    }
}
