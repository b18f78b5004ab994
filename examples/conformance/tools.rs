//! Tools: each kind of content, an error, progress, demands on the request, and changing the lists.

use std::time::Duration;

use toolbooth::app::Booth;
use toolbooth::registry::{
    Answer, Arguments, Content, Context, Kind, Output, Param, Registry, Spec, Tool, ToolError,
};

use crate::{prompts, resources};

/// A WAV file of two silent samples: mono, 8 bits, 8 kHz.
const SILENCE: &[u8] =
    b"RIFF\x26\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0data\x02\0\0\0\x80\x80";

pub fn add(own: &mut Registry) {
    let text = || Content::Text("Some words.".into());
    let audio = Content::Audio { mime_type: "audio/wav", bytes: SILENCE.into() };
    let embedded = || resources::embedded("test://embedded-resource");
    let link = Content::Link { uri: resources::TEXT.into(), name: "text".into() };
    let mixed = vec![text(), resources::image(), embedded(), link];
    own.add(fixed("test_simple_text", vec![text()]));
    own.add(fixed("test_image_content", vec![resources::image()]));
    own.add(fixed("test_audio_content", vec![audio]));
    own.add(fixed("test_embedded_resource", vec![embedded()]));
    own.add(fixed("test_multiple_content_types", mixed));
    // The suite calls this one to see that no log message comes unasked.
    own.add(fixed("test_logging_tool", vec![text()]));

    let failing = Spec::new("test_error_handling", "Fail.");
    own.add(tool(failing, |_, _| Err(ToolError::failed("This tool always fails."))));
    own.add(Slow(Spec::new("test_tool_with_progress", "Take three steps, and report each.")));

    let mut demanding = Spec::new("test_missing_capability", "Serve only clients that can sample.");
    demanding.client_capabilities.push("sampling".into());
    own.add(tool(demanding, |_, _| Ok(Output::found())));

    let mut region = Param::new("region", Kind::String, "What a gateway would route by.");
    region.header = Some("Region".into());
    let routed = Spec::new("echo_region", "Repeat an argument that is also a header.");
    own.add(tool(routed.param(region), |arguments, _| {
        Ok(Output::found().with_some("region", arguments.text("region")))
    }));
}

/// Tools that change the server they run in. The server tells the clients that listen.
pub fn add_triggers(own: &mut Registry, booth: &Booth) {
    let trigger = |name, edit: fn(&mut Registry)| {
        let booth = booth.clone();
        tool(Spec::new(name, "Add a spare entry to a list, or take it away."), move |_, _| {
            booth.change(edit).map_err(ToolError::internal)?;
            Ok(Output::found())
        })
    };
    own.add(trigger("test_trigger_tool_change", |own| match own.tool("spare_tool") {
        Some(_) => own.retain(|spec| spec.name != "spare_tool"),
        None => own.add(fixed("spare_tool", Vec::new())),
    }));
    own.add(trigger("test_trigger_prompt_change", |own| match own.prompt("spare_prompt") {
        Some(_) => own.retain(|spec| spec.name != "spare_prompt"),
        None => own.add_prompt(prompts::fixed("spare_prompt", Content::Text("Hello.".into()))),
    }));
}

fn fixed(name: &str, content: Vec<Content>) -> impl Tool + use<> {
    tool(Spec::new(name, "Return the same content each time."), move |_, _| {
        Ok(content.iter().cloned().fold(Output::data(), Output::attach))
    })
}

/// Makes a tool of a function that never waits.
pub fn tool(
    spec: Spec,
    run: impl Fn(&Arguments, &Context) -> Result<Output, ToolError> + Send + Sync,
) -> impl Tool {
    Quick(spec, run)
}

struct Quick<F>(Spec, F);

impl<F: Fn(&Arguments, &Context) -> Result<Output, ToolError> + Send + Sync> Tool for Quick<F> {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a> {
        Box::pin(async move { self.1(&arguments, cx) })
    }
}

struct Slow(Spec);

impl Tool for Slow {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn call<'a>(&'a self, _: Arguments, cx: &'a Context) -> Answer<'a> {
        Box::pin(async {
            for done in [0, 50, 100] {
                cx.progress(done, Some(100), "working");
                cx.within(tokio::time::sleep(Duration::from_millis(50))).await?;
            }
            Ok(Output::found())
        })
    }
}
