// The line to the server. Once seated, it finds its way back to the seat by itself.

const PING_MS = 8000;
const RETRY_MS = [200, 500, 1000, 2000, 3000];

export class Connection {
  #socket = null;
  #greeting = null; // the first message: create, join or resume
  #failures = 0;
  #timer;
  #heard = true;

  /** `listener` gets each message, and `{type: "offline", retrying}` when the line drops. */
  constructor(listener) {
    this.listener = listener;
    setInterval(() => this.#checkPulse(), PING_MS);
  }

  open(greeting) {
    this.close();
    this.#greeting = greeting;
    const address = new URL("table/socket", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address));
    this.#heard = true;
    socket.onopen = () => this.send(greeting);
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    socket.onclose = () => this.#dropped();
  }

  close() {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#socket = null;
  }

  /** Whether it went. Nothing is queued: a move that waited would be stale. */
  send(message) {
    const open = this.#socket?.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(message));
    return open;
  }

  #receive(message) {
    this.#heard = true;
    if (message.type === "seated") {
      this.#greeting = { type: "resume", room: message.room, token: message.token };
      this.#failures = 0;
    }
    this.listener(message);
  }

  #dropped() {
    this.close();
    const retrying = this.#greeting.type === "resume";
    if (retrying) {
      const wait = RETRY_MS[this.#failures++] ?? RETRY_MS.at(-1);
      this.#timer = setTimeout(() => this.open(this.#greeting), wait);
    }
    this.listener({ type: "offline", retrying });
  }

  // A phone that changes network leaves a socket that looks open and carries nothing.
  #checkPulse() {
    if (!this.#socket) return;
    if (!this.#heard) return this.#dropped();
    this.#heard = false;
    this.send({ type: "ping" });
  }
}
