// The frame around the views: the address, the header, the banners, and keeping it all fresh.

const REFRESH_EVERY = 3000; // milliseconds

class TokenView {
  title = "Token";

  constructor() {
    const refused = sessionStorage.getItem("token") !== null;
    const input = h("input", { type: "password", required: "", pattern: "[ -~]+", autocomplete: "current-password" });
    const onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value.trim());
      app.view = null;
      app.refresh();
    };
    this.element = h("form.token", { onsubmit },
      h("h2", "This service needs its token"),
      h("p.quiet", "Ask whoever runs it. The token is kept until you close this tab."),
      field("Token", input),
      refused && h("p.problem", { role: "alert" }, "That token was refused."),
      h("button.primary", "Open the fleet"));
  }
}

class App {
  fleetView = new FleetView(); // kept, with its search and place, while a machine is open
  fleetScroll = 0;
  requests = 0;

  async start() {
    addEventListener("hashchange", () => this.fleet && this.navigate().catch((error) => this.complain(error)));
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target.matches("input, textarea") || this.view !== this.fleetView) return;
      event.preventDefault();
      this.fleetView.search.focus();
    });
    do {
      if (!(this.view instanceof TokenView) && !(document.hidden && this.fleet)) await this.refresh();
      await new Promise((resume) => setTimeout(resume, REFRESH_EVERY));
    } while (source.live);
  }

  async refresh() {
    const request = ++this.requests;
    try {
      const fleet = await source.fleet();
      if (request !== this.requests) return; // an action has asked again since
      Object.assign(this, { fleet, heard: Date.now() / 1000 });
      await (this.view ? this.view.update(fleet) : this.navigate());
      this.frame();
    } catch (error) {
      this.complain(error);
    }
  }

  async navigate() {
    const address = new URLSearchParams(location.hash.slice(1));
    if (this.view === this.fleetView) this.fleetScroll = scrollY;
    if (address.has("machine")) this.show(new MachineView(address.get("machine")));
    else if (source.live && address.has("alarms")) this.show(new AlarmsView());
    else if (source.live && address.has("service")) this.show(new ServiceView());
    else this.show(this.fleetView);
    this.frame();
    const updated = this.view.update(this.fleet);
    scrollTo(0, this.view === this.fleetView ? this.fleetScroll : 0);
    await updated;
  }

  show(view) {
    this.view = view;
    fill(document.getElementById("view"), view.element);
  }

  /** Never leaves old figures looking current. */
  complain(error) {
    if (error instanceof NeedsToken) {
      this.fleet = null;
      document.getElementById("dialog").close();
      this.show(new TokenView());
      return this.frame();
    }
    const stale = this.heard && source.live ? ` This page was last updated at ${sayMoment(this.heard)}.` : "";
    this.frame(error.message + stale);
  }

  frame(problem) {
    const status = this.fleet?.status;
    document.body.classList.toggle("stale", Boolean(problem));
    refill(document.getElementById("top"), status && this.header(problem));
    refill(document.getElementById("banners"),
      problem && h("p.banner", problem),
      status?.sources?.filter(({ up }) => !up).map(({ name, detail, since_at }) =>
        h("p.banner", h("b", `${name} is down`), since_at && ` since ${sayMoment(since_at)}`,
          ". Its machines are not being watched.", detail && h("small", detail))),
      status?.notifications?.error
        && h("p.banner", h("b", "Notifications are not getting through."), h("small", status.notifications.error)));
    const unseen = this.unseen() ? `(${this.unseen()}) ` : "";
    document.title = unseen + [this.view !== this.fleetView && this.view?.title, status?.title ?? "Fleet"].filter(Boolean).join(" · ");
  }

  unseen() {
    if (!source.live) return 0;
    return (this.fleet?.machines ?? []).flatMap(({ episodes }) => episodes).filter(({ state }) => state === "new").length;
  }

  header(problem) {
    const { status } = this.fleet;
    const tab = (href, label, kinds, count) =>
      h("a", { href, "aria-current": kinds.some((kind) => this.view instanceof kind) && "page" },
        label, count > 0 && h("span.count", WHOLE.format(count)));
    const newest = status.series && status.now != null && status.clock.kind === "dates"
      && `Readings up to ${sayTime(status.now, status.clock)}`;
    return h("div",
      h("h1", h("a", { href: "#" }, status.title ?? "forewarn")),
      source.live && h("nav",
        tab("#", "Fleet", [FleetView, MachineView]),
        tab("#alarms", "Alarms", [AlarmsView], this.unseen()),
        tab("#service", "Service", [ServiceView])),
      h("p.quiet", newest,
        this.freshness(problem)));
  }

  freshness(problem) {
    if (!source.live) return h("span.badge.handled", "Saved copy");
    if (problem) return h("span.badge.alarm", "Not updating");
    const { sources, catching_up } = this.fleet.status;
    if (!sources.every(({ up }) => up)) return h("span.badge.alarm", "Source down");
    return catching_up ? h("span.badge.handled", "Catching up") : h("span.badge.ok", "Live");
  }
}

const app = new App();
app.start();
