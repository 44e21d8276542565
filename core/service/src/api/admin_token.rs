//! The admin's token, where none is set and replicas would otherwise each make up their own.

use baton_features::tokens;
use baton_kernel::people;
use baton_protocol::Secret;
use baton_store::{Result, Scope, Token, TokenId, TokenKind};

use crate::engine::Engine;

pub(super) const NAME: &str = "made at the first start";

impl Engine {
    /// Makes every replica accept `made`, unless the fleet has such a token already. Says whether
    /// `made` is the fleet's. With `None`, the operator has set one, and the fleet's own is revoked.
    pub async fn agree_on_admin_token(&self, made: Option<&Secret>) -> Result<bool> {
        if !self.runtime.store.is_shared() {
            return Ok(true);
        }
        let (mut tx, holder) = (self.runtime.begin("admin token").await?, people::admin());
        let agreed = tx.tokens(Some(&holder.person)).await?.into_iter().find(|token| token.name == NAME);
        match (agreed, made.map(|made| tokens::digest(made.expose()))) {
            (Some(agreed), Some(digest)) => return Ok(agreed.digest == digest),
            (Some(agreed), None) => drop(tx.revoke_token(agreed.id).await?),
            (None, Some(digest)) => {
                let token = Token {
                    id: TokenId::default(),
                    kind: TokenKind::Api,
                    digest,
                    name: NAME.to_owned(),
                    holder,
                    scopes: vec![Scope::All],
                    bot: None,
                    created_at: tx.now(),
                    expires_at: None,
                    used_at: None,
                };
                tx.add_token(&token).await?;
            }
            (None, None) => {}
        }
        tx.commit().await.map(|()| true)
    }
}
