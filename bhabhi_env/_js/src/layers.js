// Linear layers, and the activations that Stable-Baselines3 policies use.

const softplus = (x) => (x > 20 ? x : Math.log1p(Math.exp(x)));
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const elu = (x) => (x > 0 ? x : Math.expm1(x));

export const ACTIVATIONS = {
  Tanh: Math.tanh,
  ReLU: (x) => Math.max(x, 0),
  ReLU6: (x) => clamp(x, 0, 6),
  LeakyReLU: (x) => (x > 0 ? x : 0.01 * x),
  ELU: elu,
  CELU: elu,
  SELU: (x) => 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * Math.expm1(x)),
  SiLU: (x) => x / (1 + Math.exp(-x)),
  Mish: (x) => x * Math.tanh(softplus(x)),
  Sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  Softplus: softplus,
  Softsign: (x) => x / (1 + Math.abs(x)),
  Hardtanh: (x) => clamp(x, -1, 1),
  Hardswish: (x) => (x * clamp(x + 3, 0, 6)) / 6,
  Identity: (x) => x,
};

export class Linear {
  /** `data` is base64 of little-endian floats: the weights, row by row, and then the biases. */
  constructor({ outputs, bits, data }) {
    const values = decode(data, bits);
    this.weight = values.subarray(0, values.length - outputs);
    this.bias = values.subarray(values.length - outputs);
  }

  one(x) {
    const { bias, weight } = this;
    const out = new Float32Array(bias.length);
    for (let row = 0, at = 0; row < out.length; row++) {
      let total = bias[row];
      for (let index = 0; index < x.length; index++) total += weight[at++] * x[index];
      out[row] = total;
    }
    return out;
  }

  /** Four inputs in one pass over the weights. */
  four([a, b, c, d]) {
    const { bias, weight } = this;
    const outs = [a, b, c, d].map(() => new Float32Array(bias.length));
    for (let row = 0, at = 0; row < bias.length; row++) {
      let p = 0,
        q = 0,
        r = 0,
        s = 0;
      for (let index = 0; index < a.length; index++) {
        const w = weight[at++];
        p += w * a[index];
        q += w * b[index];
        r += w * c[index];
        s += w * d[index];
      }
      outs[0][row] = p + bias[row];
      outs[1][row] = q + bias[row];
      outs[2][row] = r + bias[row];
      outs[3][row] = s + bias[row];
    }
    return outs;
  }
}

const SCALES = Array.from({ length: 32 }, (_, exponent) => 2 ** (Math.max(exponent, 1) - 25));

function fromHalf(half) {
  const exponent = (half >> 10) & 31;
  const size = ((half & 1023) + (exponent ? 1024 : 0)) * SCALES[exponent];
  return half >> 15 ? -size : size;
}

const DIGITS = new Uint8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach((digit, value) => {
  DIGITS[digit.charCodeAt(0)] = value;
});

/** `atob` belongs to the host, and the engines in phone apps lack it. */
function fromBase64(text) {
  const bytes = new Uint8Array((3 * text.length) / 4);
  for (let from = 0, to = 0; from < text.length;) {
    let group = 0;
    for (let digit = 0; digit < 4; digit++) group = (group << 6) | DIGITS[text.charCodeAt(from++)];
    bytes[to++] = group >> 16;
    bytes[to++] = group >> 8;
    bytes[to++] = group;
  }
  const padding = text.endsWith("==") ? 2 : Number(text.endsWith("="));
  return new DataView(bytes.buffer, 0, bytes.length - padding);
}

function decode(data, bits) {
  const bytes = fromBase64(data);
  const values = new Float32Array((8 * bytes.byteLength) / bits);
  for (let index = 0; index < values.length; index++) {
    values[index] =
      bits === 16 ? fromHalf(bytes.getUint16(2 * index, true)) : bytes.getFloat32(4 * index, true);
  }
  return values;
}
