//! Prompts: fixed ones, ones with arguments and completion, and one that asks the user.

use serde_json::json;
use toolbooth::registry::{
    Arguments, Content, Context, Kind, Message, Param, Pending, Prompt, Registry, Spec, ToolError,
    completions,
};

use crate::{questions, resources};

const CITIES: [&str; 3] = ["Osaka", "Paris", "Parma"];

pub fn add(own: &mut Registry) {
    own.add_prompt(fixed("test_simple_prompt", Content::Text("Say hello.".into())));
    own.add_prompt(fixed("test_prompt_with_image", resources::image()));

    let city = |name| Param::new(name, Kind::String, "A city.");
    let route = Spec::new("test_prompt_with_arguments", "Plan a trip.");
    own.add_prompt(prompt(route.param(city("arg1")).param(city("arg2")), |arguments, _| {
        let [from, to] = ["arg1", "arg2"].map(|name| arguments.text(name).unwrap_or_default());
        Ok(Content::Text(format!("How do I get from {from} to {to}?")))
    }));

    let uri = Param::new("resourceUri", Kind::String, "The URI to give the resource.");
    let embedding = Spec::new("test_prompt_with_embedded_resource", "Start from a resource.");
    own.add_prompt(prompt(embedding.param(uri), |arguments, _| {
        Ok(resources::embedded(arguments.text("resourceUri").unwrap_or_default()))
    }));

    let asking = Spec::new("test_input_required_result_prompt", "Start from the user's reply.");
    own.add_prompt(prompt(asking, |_, cx| {
        let fields = json!({"context": {"type": "string"}});
        let reply = questions::reply(questions::form("user_context", "About what?", fields), cx)?;
        Ok(Content::Text(format!("Tell me about this: {reply}")))
    }));
}

pub fn fixed(name: &str, content: Content) -> impl Prompt + use<> {
    prompt(Spec::new(name, "Start with the same message each time."), move |_, _| {
        Ok(content.clone())
    })
}

/// Makes a prompt of a function that gives the user's first message.
fn prompt(
    spec: Spec,
    write: impl Fn(&Arguments, &Context) -> Result<Content, ToolError> + Send + Sync,
) -> impl Prompt {
    Opening(spec, write)
}

struct Opening<F>(Spec, F);

impl<F: Fn(&Arguments, &Context) -> Result<Content, ToolError> + Send + Sync> Prompt
    for Opening<F>
{
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn render<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Pending<'a, Vec<Message>> {
        Box::pin(async move { Ok(vec![Message::User(self.1(&arguments, cx)?)]) })
    }

    fn complete<'a>(
        &'a self,
        param: &'a Param,
        typed: &'a str,
        _: &'a Context,
    ) -> Pending<'a, Vec<String>> {
        let known = CITIES.into_iter().filter(|_| param.name.starts_with("arg"));
        Box::pin(async { Ok(completions(known, typed)) })
    }
}
