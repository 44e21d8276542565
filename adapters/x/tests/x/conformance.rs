//! Our counting against the cases that X publishes with twitter-text.

use std::collections::HashMap;
use std::path::Path;

use baton_x::{links, weighted_length};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Suite {
    tests: HashMap<String, Vec<Case>>,
}

#[derive(Deserialize)]
struct Case {
    description: String,
    text: String,
    expected: Value,
}

fn cases(file: &str, groups: &[&str]) -> Vec<Case> {
    let data = std::env::var("BATON_TEST_DATA").expect("BATON_TEST_DATA is not set; run tests/run");
    let yaml = std::fs::read_to_string(Path::new(&data).join("twitter-text").join(file)).unwrap();
    let mut suite: Suite = serde_saphyr::from_str(&yaml).unwrap();
    groups.iter().flat_map(|group| suite.tests.remove(*group).unwrap()).collect()
}

#[test]
#[ignore = "needs the twitter-text cases; run tests/run"]
fn lengths_agree_with_the_public_data_of_twitter_text() {
    let groups = ["WeightedTweetsWithDiscountedEmojiCounterTest", "UnicodeDirectionalMarkerCounterTest"];
    let cases = cases("validate.yml", &groups);
    let wrong = cases.iter().filter(|case| case.expected["weightedLength"] != weighted_length(&case.text));
    let wrong: Vec<_> = wrong.map(|case| (&case.description, weighted_length(&case.text))).collect();
    assert_eq!((cases.len(), wrong), (24, vec![]));
}

#[test]
#[ignore = "needs the twitter-text cases; run tests/run"]
fn links_agree_with_the_public_data_of_twitter_text() {
    let groups = ["urls", "urls_with_indices", "urls_with_directional_markers", "tco_urls_with_params"];
    let cases = cases("extract.yml", &groups);
    let wrong = cases.iter().filter_map(|case| {
        let expected = case.expected.as_array().unwrap().iter().map(|it| it.get("url").unwrap_or(it));
        let found: Vec<&str> = links(&case.text).into_iter().map(|link| &case.text[link]).collect();
        (!expected.eq(found.iter())).then_some((&case.description, found))
    });
    assert_eq!((cases.len(), wrong.collect::<Vec<_>>()), (108, vec![]));
}
