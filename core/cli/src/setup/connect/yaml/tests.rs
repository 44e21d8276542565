use super::edit;

fn connect(text: &str) -> Option<String> {
    edit(text, "discord", &[("token", Some("${NEW}".to_owned())), ("gone", None)])
}

/// With each kind of line ending.
fn assert_becomes(before: &str, after: &str) {
    for newline in ["\n", "\r\n", "\r"] {
        let [before, after] = [before, after].map(|text| text.replace('\n', newline));
        assert_eq!(connect(&before), Some(after), "{before:?}");
    }
}

#[test]
fn a_first_connection_goes_at_the_end_of_the_document() {
    let added = "connections:\n  - platform: discord\n    token: ${NEW}";
    for head in [
        "# née 語\nname: a # why\n",
        "name: a\ninstructions: |\n  connections:\n  # not a comment\n",
        "---\nname: a\n\n# connections:\n#   - platform: discord\n",
        "name: a\ntools:\n- search\n",
    ] {
        assert_becomes(head, &format!("{head}{added}\n"));
        assert_becomes(head.trim_end(), &format!("{head}{added}"));
        assert_becomes(&format!("{head}...\n"), &format!("{head}{added}\n...\n"));
    }
    assert_becomes(" name: a\n", " name: a\n connections:\n   - platform: discord\n     token: ${NEW}\n");
}

#[test]
fn an_empty_list_is_filled_in_its_place() {
    for empty in ["", " []", " ~", " null"] {
        assert_becomes(
            &format!("connections:{empty} # later\nname: a\n"),
            "connections: # later\n  - platform: discord\n    token: ${NEW}\nname: a\n",
        );
    }
}

#[test]
fn another_platform_is_added_in_the_lists_own_style() {
    assert_becomes(
        "connections:\n# main - one\n- platform: x\n  token: 'a' # old\n\n# next\nname: a\n",
        "connections:\n# main - one\n- platform: x\n  token: 'a' # old\n- platform: discord\n  token: ${NEW}\n\n# next\nname: a\n",
    );
    assert_becomes(
        "connections: [{platform: x} , ] # one\n",
        "connections: [{platform: x}, { platform: discord, token: \"${NEW}\" } , ] # one\n",
    );
    assert_becomes(
        "{\"name\": \"a\"}\n",
        "{\"name\": \"a\", connections: [{ platform: discord, token: \"${NEW}\" }]}\n",
    );
}

#[test]
fn an_earlier_connection_keeps_its_other_keys_and_its_comments() {
    for old in [" old", " \"old\"", " 'old'", "", "\n      old"] {
        assert_becomes(
            &format!(
                "connections:\n  - platform: discord\n    # mine\n    gone: 1\n    token:{old} # why\n    url: u\n"
            ),
            "connections:\n  - platform: discord\n    # mine\n    token: ${NEW} # why\n    url: u\n",
        );
    }
    assert_becomes(
        "connections:\n  - gone: 1\n    platform: discord\n    token: >-\n      old\n  - platform: x\n",
        "connections:\n  - platform: discord\n    token: ${NEW}\n  - platform: x\n",
    );
    assert_becomes(
        "connections:\n  - { platform: discord, token: old, gone: 1 } # why\n",
        "connections:\n  - { platform: discord, token: \"${NEW}\" } # why\n",
    );
}

#[test]
fn a_layout_that_cannot_be_edited_safely_is_refused() {
    for text in [
        "a: &list []\nconnections: *list\n",
        "<<: { connections: [{ platform: x }] }\n",
        "connections:\n  - platform: discord\n    token: &shared old\ndescription: *shared\n",
        "connections: none\n",
        "- name: a\n",
        "name: [a\n",
        "",
    ] {
        assert_eq!(connect(text), None, "{text:?}");
    }
}

#[test]
fn any_value_stays_one_value() {
    for value in ["@a:b", "a: b", "a #b", "\"'\\", "null", "~", "a\nname: b", "[a]", "http://[::1]:8", "語"]
    {
        for text in ["name: a\n", "{ name: a }"] {
            assert!(edit(text, "matrix", &[("user", Some(value.to_owned()))]).is_some(), "{value:?}");
        }
    }
}
