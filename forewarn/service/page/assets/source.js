// Where the data comes from: the service's API, or the answers saved in this file.

class NeedsToken extends Error {}

class LiveSource {
  live = true;

  async request(path, body, method = body ? "POST" : "GET") {
    const token = sessionStorage.getItem("token");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const options = { method, headers, cache: "no-store", signal: AbortSignal.timeout(20_000) };
    if (body) {
      headers["Content-Type"] = "application/json";
      options.body = JSON.stringify(body);
    }
    const response = await fetch(`api/${path}`, options).catch(() => {
      throw new Error("The service does not answer.");
    });
    if (response.status === 401) throw new NeedsToken("The service needs its token.");
    if (!response.ok) {
      const { detail } = await response.json().catch(() => ({}));
      throw new Error(typeof detail === "string" ? detail : `The service answered ${response.status}.`);
    }
    return response;
  }

  async json(path, body) {
    return (await this.request(path, body)).json();
  }

  async fleet() {
    const [status, machines] = await Promise.all([this.json("status"), this.json("machines")]);
    return { status, machines };
  }

  /** `range` is [start, end], or null for all that is kept. */
  history(machine, range) {
    const query = range ? { machine, start: range[0], end: range[1] } : { machine };
    return this.json(`history?${new URLSearchParams(query)}`);
  }
}

class SavedSource {
  live = false;

  constructor(text) {
    this.saved = JSON.parse(text);
  }

  async fleet() {
    return this.saved;
  }

  async history(machine) {
    const packed = this.saved.histories[this.saved.machines.findIndex((m) => m.machine === machine)];
    const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).json();
  }
}

const savedAnswers = document.getElementById("saved");
const source = savedAnswers ? new SavedSource(savedAnswers.textContent) : new LiveSource();
