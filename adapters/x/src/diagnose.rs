//! What `baton doctor` says about an account. Posts nothing, stores nothing and rotates nothing.

use baton_protocol::{Finding, Money, Secret, Time};

use crate::api::Api;
use crate::fees::{READ_DM, READ_USER};
use crate::http::{self, Failure};
use crate::wire::{Fields, Page, User};

/// A post's id is the milliseconds since this instant, followed by 22 bits.
const ID_EPOCH: Time = Time::from_millis(1_288_834_974_657);

pub(crate) async fn diagnose(api: &Api) -> Vec<Finding> {
    let token = match api.keyring.access(&*api.host).await {
        Ok(token) => token,
        Err(failure) => return vec![Finding::problem(failure.to_string())],
    };
    let me = match probe(api, &token, &["users", "me"], &[], READ_USER).await {
        Ok(page) => page.items::<User>(&*api.host).pop().unwrap_or_default(),
        Err(Failure::Unauthorized(_)) if api.keyring.can_refresh() => {
            return vec![Finding::problem(
                "the access token has expired or was revoked; `baton serve` renews one that has expired, \
                 and otherwise `baton connect x` signs in again",
            )];
        }
        Err(failure) => {
            return vec![finding("cannot identify the account", &failure, "users.read and tweet.read")];
        }
    };
    let mut findings = vec![Finding::ok(format!("signed in as @{}", me.username))];
    findings.push(mentions(api, &token, &me).await);
    if api.settings.dms {
        findings.push(match probe(api, &token, &["dm_events"], &[("max_results", "1")], READ_DM).await {
            Ok(_) => Finding::ok("can read unencrypted DMs"),
            Err(failure) => finding("cannot read DMs", &failure, "dm.read"),
        });
    }
    findings.extend(write_scopes(api).await);
    if !api.keyring.can_refresh() {
        findings
            .push(Finding::warning("without refresh_token and client_id, the access token lasts two hours"));
    }
    if let Some(token) = &api.settings.bearer_token {
        findings.push(
            match probe(api, token, &["compliance", "jobs"], &[("type", "tweets")], Money::ZERO).await {
                Ok(_) => Finding::ok("can check for deleted posts with compliance jobs"),
                Err(Failure::Unauthorized(detail) | Failure::Refused(detail)) => Finding::problem(format!(
                    "X does not accept bearer_token ({detail}); copy it from the app's keys"
                )),
                Err(failure) => Finding::warning(format!("could not test bearer_token: {failure}")),
            },
        );
    }
    findings
}

async fn mentions(api: &Api, token: &Secret, me: &User) -> Finding {
    let fields = Fields::everything(api.settings.spelling).query;
    // Asking for mentions from now on tests the request, and returns nothing to be billed for.
    let now = (api.host.now().since(ID_EPOCH).as_millis() << 22).to_string();
    let query = [fields, &[("max_results", "5"), ("since_id", &now)]].concat();
    match probe(api, token, &["users", &me.id, "mentions"], &query, Money::ZERO).await {
        Ok(_) => Finding::ok("can read mentions"),
        Err(Failure::Refused(detail)) if detail.starts_with("400") => {
            Finding::problem(format!("cannot read mentions ({detail}); try the other `spelling`"))
        }
        Err(failure) => finding("cannot read mentions", &failure, "tweet.read"),
    }
}

/// Writing cannot be tried out, and X lists a token's scopes only when it issues one.
async fn write_scopes(api: &Api) -> Vec<Finding> {
    let Ok(Some(granted)) = api.keyring.scope(&*api.host).await else { return Vec::new() };
    let needed = ["tweet.write", "media.write"].into_iter().chain(api.settings.dms.then_some("dm.write"));
    let missing = needed.filter(|scope| !granted.split(' ').any(|granted| granted == *scope));
    let problem =
        |scope| Finding::problem(format!("the token lacks the scope {scope}; run `baton connect x`"));
    missing.map(problem).collect()
}

fn finding(what: &str, failure: &Failure, scopes: &str) -> Finding {
    match failure {
        Failure::Refused(_) => Finding::problem(format!("{what}: {failure}; the token needs {scopes}")),
        Failure::RateLimited(_) | Failure::NoMoney => Finding::warning(format!("{what} just now: {failure}")),
        _ => Finding::problem(format!("{what}: {failure}")),
    }
}

async fn probe(
    api: &Api,
    token: &Secret,
    path: &[&str],
    query: &[(&str, &str)],
    price: Money,
) -> Result<Page, Failure> {
    // A host that may not write cannot book the fee either. The operator asked, so the call is made.
    let fee = match api.host.reserve_fee(price).await {
        Ok(None) if price > Money::ZERO => return Err(Failure::NoMoney),
        fee => fee.ok().flatten(),
    };
    let request = api.client.get(api.url(path)).query(query).bearer_auth(token.expose());
    let response = http::exchange(request, api.host.now(), |text| token.scrub(text)).await;
    if let Some(fee) = fee {
        api.host.settle_fee(fee, if response.is_ok() { price } else { Money::ZERO }).await?;
    }
    http::json(response?).await
}
