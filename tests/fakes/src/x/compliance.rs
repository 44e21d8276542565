//! Batch compliance jobs, which take the app's token and are not billed.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::json;

use super::BEARER_TOKEN;
use super::server::{Answer, Call, Problem};
use super::world::{World, number};

pub(super) fn route(world: &mut World, path: &[&str], call: &Call) -> Answer {
    if call.header("authorization") != format!("Bearer {BEARER_TOKEN}") {
        return Err(Problem::forbidden("This endpoint takes only an app's own token."));
    }
    let id = path.first().map_or(0, |id| number(id));
    match (call.method.as_str(), path, world.jobs.get(&id)) {
        ("GET", [], _) if call.query.contains_key("type") => Ok(Json(json!({ "meta": {} })).into_response()),
        ("POST", [], _) if call.json()?["type"] == "tweets" => {
            let id = world.next_id();
            world.jobs.insert(id, None);
            job(world, id, "created")
        }
        ("PUT", [_, "upload"], Some(None)) if call.header("content-type") == "text/plain" => {
            world.jobs.insert(id, Some(String::from_utf8_lossy(&call.body).into_owned()));
            Ok(().into_response())
        }
        ("GET", [_], Some(ids)) => job(world, id, if ids.is_some() { "complete" } else { "created" }),
        ("GET", [_, "download"], Some(Some(ids))) => {
            let gone = ids.lines().filter(|id| !world.tweets.contains_key(&number(id)));
            let lines = gone
                .map(|id| json!({ "id": id, "action": "delete", "reason": "deleted" }).to_string() + "\n");
            Ok(lines.collect::<String>().into_response())
        }
        _ => Err(Problem::invalid("no such job, or not at that step")),
    }
}

fn job(world: &World, id: u64, status: &str) -> Answer {
    let url = format!("{}/2/compliance/jobs/{id}", world.url);
    let job = json!({
        "id": id.to_string(),
        "type": "tweets",
        "status": status,
        "upload_url": format!("{url}/upload"),
        "download_url": format!("{url}/download"),
    });
    Ok(Json(json!({ "data": job })).into_response())
}
