use serde_json::json;

use super::*;

fn one(schema: Value, value: Value) -> Result<Value, String> {
    let defs = json!({ "n": { "type": "integer" }, "loop": { "anyOf": [{ "$ref": "#/$defs/loop" }] } });
    convert(&json!({ "type": "object", "properties": { "x": schema }, "$defs": defs }), json!({ "x": value }))
}

fn of(name: &str) -> Value {
    json!({ "type": name })
}

fn list_of(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

#[test]
fn a_value_gets_the_type_that_its_schema_names() {
    let record = json!({ "type": "object", "properties": { "n": of("integer") } });
    for (schema, written, meant) in [
        (of("integer"), json!(" 3"), json!(3)),
        (of("integer"), json!(3.0), json!(3)),
        (of("number"), json!("-1.5"), json!(-1.5)),
        (of("boolean"), json!("False"), json!(false)),
        (of("string"), json!(42), json!("42")),
        (of("string"), json!(["a"]), json!("a")),
        (list_of(of("string")), json!("a, b"), json!(["a, b"])),
        (list_of(of("string")), json!("['a', 'b']"), json!(["a", "b"])),
        (list_of(of("integer")), json!(r#"["1", 2]"#), json!([1, 2])),
        (list_of(record.clone()), json!({ "n": "1" }), json!([{ "n": 1 }])),
        (record, json!(r#"{"n": "1", "other": "2"}"#), json!({ "n": 1, "other": "2" })),
        (json!({ "enum": ["read", "write"] }), json!("Write"), json!("write")),
        (json!({ "type": ["null", "integer"] }), json!("3"), json!(3)),
        (json!({ "anyOf": [of("null"), { "$ref": "#/$defs/n" }] }), json!("3"), json!(3)),
    ] {
        assert_eq!(one(schema, written), Ok(json!({ "x": meant })));
    }
}

#[test]
fn what_fits_or_is_not_described_stays_as_it_is() {
    for (schema, value) in [
        (of("string"), json!("[3]")),
        (of("string"), json!("")),
        (of("integer"), json!(null)),
        (json!({ "anyOf": [of("integer"), of("string")] }), json!("3")),
        (json!({ "$ref": "#/$defs/loop" }), json!("3")),
        (json!(true), json!({ "n": "3" })),
    ] {
        assert_eq!(one(schema, value.clone()), Ok(json!({ "x": value })));
    }
}

#[test]
fn a_blank_that_is_no_string_is_left_out() {
    for schema in [of("integer"), of("object"), list_of(of("string"))] {
        assert_eq!(one(schema, json!("")), Ok(json!({})));
    }
}

#[test]
fn what_cannot_be_converted_is_refused_by_name() {
    for (schema, written, why) in [
        (of("integer"), json!("3.5"), r#"`x` must be a whole number, and not "3.5""#),
        (of("boolean"), json!("maybe"), r#"`x` must be true or false, and not "maybe""#),
        (of("string"), json!(1.1), "`x` must be a string, and not 1.1"),
        (list_of(of("number")), json!([1, "NaN"]), r#"`x[1]` must be a number, and not "NaN""#),
    ] {
        assert_eq!(one(schema, written), Err(format!("Wrong arguments: {why}.")));
    }
}
