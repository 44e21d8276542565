//! Giving a page a file. Chromium is handed the bytes, and never a path on its machine.

use serde_json::json;

use super::Screen;
use crate::element::Element;
use crate::tree::Node;
use crate::{Failure, Result, Upload};

impl Screen {
    pub(super) async fn upload(&self, node: &Node, file: &Upload) -> Result<()> {
        let mut field = node.element.clone();
        if field.run("takesFiles", json!([])).await? != true {
            // Most pages hide the field behind a button of their own, which says which field it is.
            self.tab()?.activity().chooser = None;
            self.click(node).await?;
            self.tab()?.settle(self.patience()).await;
            let asked = self.tab()?.activity().take_chooser();
            let node =
                asked.ok_or_else(|| Failure::Invalid("it was clicked, and did not ask for a file".into()))?;
            field = Element { node, ..field };
        }
        field.run("give", json!([file.name, file.media_type, file.base64])).await.map(drop)
    }
}
