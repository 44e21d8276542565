// What element.rs runs in a page. A `problem` is shown to the model, so it never quotes the page.
({
  origin: (node) => node.ownerDocument.defaultView.origin,

  corner(frame) {
    const box = frame.getBoundingClientRect(), style = getComputedStyle(frame);
    return {
      x: box.x + frame.clientLeft + parseFloat(style.paddingLeft),
      y: box.y + frame.clientTop + parseFloat(style.paddingTop),
    };
  },

  async reveal(node) {
    const element = node instanceof Element ? node : node.parentElement;
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    // Clicks are routed by what was last drawn.
    await new Promise((done) => {
      requestAnimationFrame(() => requestAnimationFrame(done));
      setTimeout(done, 1000);
    });
    return element;
  },

  async aim(node) {
    if (node.disabled) return { problem: "the element is disabled" };
    if (node.closest?.("select:not([size]):not([multiple])")) return { problem: "use `select` on this list" };
    const element = await this.reveal(node), range = new Range();
    range.selectNode(node);
    // A styled checkbox is often hidden behind its label.
    for (const shape of [node === element ? element : range, ...(element.labels ?? [])]) {
      for (const box of shape.getClientRects()) {
        const x = box.x + box.width / 2, y = box.y + box.height / 2;
        const hit = element.getRootNode().elementFromPoint(x, y);
        const reaches = element.contains(hit) || hit?.closest("label")?.control === element;
        if (reaches || (hit && hit === element.getRootNode().host) || hit?.assignedSlot) return { x, y };
      }
    }
    return { problem: "the element is hidden or covered; close what covers it, or take a screenshot" };
  },

  at(x, y) {
    const controls = "a[href], button, input, select, textarea, summary, [contenteditable], [role=button]," +
      "[role=link], [role=tab], [role=option], [role^=menuitem], [role=checkbox], [role=radio], [role=switch]";
    let hit = document.elementFromPoint(x, y), control = hit?.closest(controls);
    for (let inner; (inner = hit?.shadowRoot?.elementFromPoint(x, y)) && inner !== hit; hit = inner) {
      control = inner.closest(controls) ?? control;
    }
    const text = [...(hit?.childNodes ?? [])].find((child) => child instanceof Text && child.data.trim());
    return control ?? hit?.closest("label")?.control ?? text ?? hit;
  },

  // The focus is checked and the text inserted in one go, so the text cannot land in another field or frame.
  fill(field, text) {
    const input = field instanceof HTMLInputElement;
    const typed = input ? !/^(button|checkbox|radio|file|image|reset|submit)$/.test(field.type)
      : field instanceof HTMLTextAreaElement || field.isContentEditable;
    if (!typed || field.disabled || field.readOnly) return { problem: "the element does not take text" };
    field.focus();
    if (input && /date|time|month|week|color|range/.test(field.type)) {
      field.value = text;
      this.changed(field);
      return field.value === text || { problem: `that is no valid ${field.type}; a date is like 2030-01-31` };
    }
    if (field.select) field.select(); else getSelection().selectAllChildren(field);
    if (field.getRootNode().activeElement !== field) return { problem: "the field does not keep the focus" };
    return document.execCommand(text ? "insertText" : "delete", false, text);
  },

  options: (list) => list instanceof HTMLSelectElement ? [...list.options].map((option) => option.label) : null,

  choose(list, wanted) {
    if (!(list instanceof HTMLSelectElement)) return { problem: "this is no plain list: click it, then its option" };
    const open = [...list.options].filter((option) => !option.matches(":disabled") && !list.disabled);
    const option = open.find(({ label }) => label === wanted) ?? open.find(({ value }) => value === wanted);
    if (!option) return { problem: "the list offers no such option" };
    list.focus();
    option.selected = true;
    this.changed(list);
  },

  takesFiles: (field) => field instanceof HTMLInputElement && field.type === "file",

  give(field, name, type, base64) {
    if (field.disabled) return { problem: "the element is disabled" };
    const files = new DataTransfer(), bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    if (field.multiple) for (const earlier of field.files) files.items.add(earlier);
    files.items.add(new File([bytes], name, { type }));
    field.files = files.files;
    this.changed(field);
  },

  changed(field) {
    for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, { bubbles: true }));
  },

  value: (field) => field.selectedOptions?.[0]?.label ?? field.value ?? field.innerText,

  isSecret(field, label) {
    const hints = [field.type, field.autocomplete, field.name, field.id, label].join(" ");
    return /passw|passc|passphr|secret|token|api.?key|one.?time|verification|otp\b|2fa|mfa|\bpin\b|\bcc-|cv[cv]/i
      .test(hints) || (getComputedStyle(field).webkitTextSecurity ?? "none") !== "none";
  },
})
