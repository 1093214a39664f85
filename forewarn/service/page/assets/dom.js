// Building elements. Text always becomes a text node, so no name or note is ever read as HTML.

/** `h("a.big", { href, onclick }, ...children)`. Children that are null or false are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
      else if (value != null && value !== false) element.setAttribute(key, value);
    }
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Like `fill`, but leaves equal content alone, so that a refresh keeps focus and selection. */
function refill(element, ...children) {
  const fresh = [...fill(document.createElement("div"), ...children).childNodes];
  const old = [...element.childNodes];
  if (fresh.length !== old.length) return element.replaceChildren(...fresh);
  fresh.forEach((node, at) => node.isEqualNode(old[at]) || old[at].replaceWith(node));
}

function machineLink(name) {
  return `#machine=${encodeURIComponent(name)}`;
}

function statusBadge(status) {
  const { mark, label, group } = STATUSES[status];
  return h(`span.badge.${group}`, h("i", { "aria-hidden": "true" }, mark), label);
}

function field(label, control) {
  return h("label.field", h("span", label), control);
}

function choice(name, value, label, checked = false) {
  const input = h("input", { type: "radio", name, value, checked: checked && "", required: "" });
  return h("label.choice", input, label);
}

/** Asks in a dialog, and hands the form's values to `submit`. An error stays in the dialog. */
function ask(title, controls, action, submit) {
  const dialog = document.getElementById("dialog");
  const problem = h("p.problem", { role: "alert" });
  const confirm = h("button.primary", action);
  const onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
    }
    confirm.disabled = false;
  };
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const buttons = h("div.buttons", cancel, confirm);
  fill(dialog, h("form", { onsubmit }, h("h2", title), controls, problem, buttons)).showModal();
}
