//! Filters and templates.

use baton_config::{Filter, Template};
use serde_json::{Value, json};

fn event() -> Value {
    json!({
        "count": 3, "ratio": 0.5, "whole": 2.0, "debt": -1, "id": u64::MAX, "title": "Fix 語", "body": null,
        "labels": [{ "name": "bug" }, { "name": "ui" }], "at": "2027-01-31T09:00:00Z",
    })
}

fn matches(source: &str) -> Result<bool, String> {
    Filter::parse(source)?.matches(&event(), &json!({ "x-github-event": "push" }))
}

#[test]
fn conditions_mean_what_people_expect() {
    for source in [
        "event.count == 3 && event.count == 3.0 && event.count == 3u && event.count != 4",
        "event.count > 2.5 && event.ratio < 1 && event.whole == 2 && event.whole >= 2 && event.debt < 0.5",
        "event.count in [1.0, 3.0] && event.whole in [1, 2] && event.count + 1 == 4",
        "event.id > 1 && event.id > -1 && event.id == 18446744073709551615u",
        "headers['x-github-event'] == 'push' && 'x-github-event' in headers",
        "event.labels.exists(label, label.name == 'bug') && event.labels[1].name == 'ui'",
        "event.labels.map(l, l.name).filter(n, n != 'ui') == ['bug'] && event.labels.exists_one(l, l.name == 'ui')",
        "event.title.lowerAscii().startsWith('fix') && event.title.matches('^F.x') && size(event.labels) == 2",
        "!has(event.draft) && has(event.title) && event.?draft.orValue(true) && event.body == null",
        "event.missing == 1 || type(event.title) == string",
        "timestamp(event.at).getHours() == 9 && timestamp(event.at) + duration('1h') > timestamp(event.at)",
    ] {
        assert_eq!(matches(source), Ok(true), "{source}");
        assert_eq!(matches(&format!("!({source})")), Ok(false), "{source}");
    }
}

#[test]
fn a_fault_is_an_error_that_says_what_and_where() {
    for (source, words) in [
        ("event.draft", "no such key: `draft`"),
        ("event.count", "gives a number, not true or false"),
        ("event.count / 0 == 1", "zero"),
        ("event.count = 3", "at column 13"),
        ("event.count == 3 &&\n  )", "at line 2, column 3"),
        ("event.count ==", "at column 15"),
        ("event.title == open", "at column 16: `open` is unknown"),
        ("'語' == open", "at column 8: `open` is unknown"),
        ("'語' == )", "at column 8"),
        ("event.title.startswith('F')", "did you mean `startsWith`?"),
        ("event.labels.all(l, true) && l", "`l` is unknown"),
        ("event.title.replace('', event.title) == ''", "no function `replace`"),
        ("event.labels.join(event.title) == ''", "separator in quotes"),
        ("(event.count", "missing ')' at the end"),
        (" ", "empty"),
    ] {
        let fault = matches(source).unwrap_err();
        assert!(fault.contains(words), "{source}: {fault}");
    }
}

#[test]
fn only_a_filter_that_cannot_be_false_matches_everything() {
    for (source, expected) in [
        ("true", true),
        ("event.a || 1 < 2", true),
        ("false", false),
        ("!has(event.a)", false),
        ("'a'", false),
    ] {
        assert_eq!(Filter::parse(source).unwrap().matches_everything(), expected, "{source}");
    }
}

#[test]
fn no_depth_overflows_even_a_small_stack() {
    let check = || {
        for (open, close) in [
            ("(", ")"),
            ("[", "]"),
            ("{1:", "}"),
            ("-(", ")"),
            ("dyn(", ")"),
            ("", "+1"),
            ("", ".a"),
            ("", "[0]"),
        ]
        .into_iter()
        .chain([("true?1:", ""), ("[1].map(x,", ")")])
        {
            let nest = |depth: usize| format!("{}event{}", open.repeat(depth), close.repeat(depth));
            let deepest = (1..).map_while(|depth| Filter::parse(&nest(depth)).ok()).last().unwrap();
            let outcome = deepest.value(&json!(1), &json!({}));
            assert!(!outcome.is_err_and(|fault| fault.contains("library")), "{open}{close}");
            let fault = Filter::parse(&nest(1990 / (open.len() + close.len()))).unwrap_err();
            assert!(fault.contains("levels deep"), "{open}{close}: {fault}");
        }
        assert!(Filter::parse(&"(".repeat(100_000)).unwrap_err().contains("longer than"));
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_long_list_of_alternatives_is_not_nesting() {
    let alternatives: Vec<_> = (0..80).map(|count| format!("event.count == {count}")).collect();
    assert_eq!(matches(&alternatives.join(" || ")), Ok(true));
}

#[test]
fn runaway_loops_and_doubling_are_stopped() {
    let event = json!({ "items": vec![0; 2000], "text": "a".repeat(100_000) });
    for source in [
        "event.items.all(a, event.items.all(b, event.items.all(c, true))) || true".to_owned(),
        format!("[event.text]{}", ".map(s, s + s)".repeat(25)),
        format!("[event.?text]{}", ".map(s, [s, s])".repeat(25)),
    ] {
        let fault = Filter::parse(&source).unwrap().value(&event, &json!({})).unwrap_err();
        assert!(fault.contains("too much work"), "{source}: {fault}");
    }
    let modest = Filter::parse("event.items.all(a, a == event['items'][0])").unwrap();
    assert_eq!(modest.matches(&event, &json!({})), Ok(true));
}

#[test]
fn extreme_values_give_short_errors() {
    for source in [
        "duration('9999999999999999999999h') > duration('1h')",
        "timestamp(9223372036854775807) > timestamp(0)",
        "-9223372036854775808 / -1 == 0",
        "event.title.substring(5, 2) == ''",
        "event.labels[-1] == 1",
        "event.title.matches('(')",
        "event + event == 1",
    ] {
        assert!(matches(source).is_err_and(|fault| fault.chars().count() <= 201), "{source}");
    }
}

#[test]
fn a_template_fills_its_holes_once() {
    let template = Template::parse(
        "{{event.title}}: {{ event.count }}{{ event.body }}{{ event.?gone }} {{ event.labels.map(l, l.name).join(', ') }} \
         {{ {'b': {'c': 1}, 'a': '}}'} }} {{ \"{{\" }} {{ headers.h }}!",
    );
    assert_eq!(
        template.unwrap().render(&event(), &json!({ "h": "{{ 1 }}" })).unwrap(),
        r#"Fix 語: 3 bug, ui {"a":"}}","b":{"c":1}} {{ {{ 1 }}!"#
    );
}

#[test]
fn a_templates_fault_names_its_hole() {
    for (source, words) in [
        ("Hi {{ event.a", "`{{` at column 4 is never closed"),
        ("{{ 1 }}\n語 {{ evnt }}", "hole at line 2, column 3"),
        ("{{ event.gone }}", "in `event.gone`: no such key"),
    ] {
        let fault = Template::parse(source).and_then(|it| it.render(&event(), &json!({}))).unwrap_err();
        assert!(fault.contains(words), "{source}: {fault}");
    }
}
