//! The manual's pages on the resources and the settings.

use firesteel_crds::definitions;
use firesteel_settings::{Entry, known};
use firesteel_testing::{assert_page_has, table};
use serde_json::Value;

#[test]
fn the_generated_page_of_settings_is_current() {
    let row = |Entry { key, default, meaning }: &Entry| {
        let default = if default.is_empty() { String::new() } else { format!("`{default}`") };
        [format!("`{}`", key.trim_start_matches("spark.")), default, meaning.to_string()]
    };
    let sections = known::GROUPS.map(|(heading, entries)| {
        let rows = table(["After `spark.`", "Default", "Meaning"], entries.iter().map(row));
        format!("## {heading}\n\n{rows}")
    });
    assert_page_has("settings", &sections.concat());
}

#[test]
fn the_generated_page_of_resources_is_current() {
    let mut page = String::new();
    for definition in definitions() {
        let (spec, version) = (&definition["spec"], &definition["spec"]["versions"][0]);
        let [kind, group, name] =
            [&spec["names"]["kind"], &spec["group"], &version["name"]].map(text);
        let mut rows = Vec::new();
        list(&version["schema"]["openAPIV3Schema"], "", &mut rows);
        let rows = table(["Field", "Type", "Meaning"], rows.into_iter());
        page += &format!("## {kind}\n\n`apiVersion: {group}/{name}`\n\n{rows}");
    }
    assert_page_has("resources", &page);
}

fn list(schema: &Value, path: &str, rows: &mut Vec<[String; 3]>) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}{name}");
        let depth = path.split('.').count();
        if depth > 1 {
            rows.push([format!("`{path}`"), kind(field), text(&field["description"])]);
        }
        // A schedule's template is an application's spec.
        if depth < 3 && path != "spec.template" {
            list(field, &format!("{path}."), rows);
        }
    }
}

fn kind(field: &Value) -> String {
    match (&field["enum"], &field["items"], &field["additionalProperties"]) {
        (Value::Array(choices), ..) => choices
            .iter()
            .map(|choice| format!("`{}`", text(choice)))
            .collect::<Vec<_>>()
            .join(", "),
        (_, item @ Value::Object(_), _) => format!("list of {}", kind(item)),
        (.., value @ Value::Object(_)) => format!("map of {}", kind(value)),
        _ => field["type"].as_str().unwrap_or("object").to_owned(),
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
