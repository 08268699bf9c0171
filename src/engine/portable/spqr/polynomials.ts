// Polynomials over GF(2^16), as their coefficients, constant term first. Addition is XOR. They carry only public
// data, so lookup tables leak nothing.

const MODULUS = 0x1100b;
const NONZERO_ELEMENTS = 0xffff;

const powersOfTwo = new Uint16Array(NONZERO_ELEMENTS);
const logarithms = new Uint16Array(NONZERO_ELEMENTS + 1);
for (let exponent = 0, power = 1; exponent < NONZERO_ELEMENTS; exponent++) {
  powersOfTwo[exponent] = power;
  logarithms[power] = exponent;
  power = power & 0x8000 ? (power << 1) ^ MODULUS : power << 1;
}

const log = (element: number): number => logarithms[element] ?? 0;
const exp = (exponent: number): number => powersOfTwo[exponent % NONZERO_ELEMENTS] ?? 0;
const multiply = (a: number, b: number): number => (a && b ? exp(log(a) + log(b)) : 0);
const invert = (element: number): number => exp(NONZERO_ELEMENTS - log(element));

export const evaluate = (polynomial: readonly number[], x: number): number =>
  polynomial.reduceRight((sum, coefficient) => multiply(sum, x) ^ coefficient, 0);

/** Multiplies by (x − root). */
const withRoot = (polynomial: readonly number[], root: number): number[] =>
  [...polynomial, 0].map((coefficient, i) => multiply(coefficient, root) ^ (polynomial[i - 1] ?? 0));

/** Lagrange's basis polynomial: 1 at `x`, and 0 at the rest of `xs`. */
function basisAt(x: number, xs: readonly number[]): number[] {
  const product = xs.filter((other) => other !== x).reduce(withRoot, [1]);
  const scale = invert(evaluate(product, x));
  return product.map((coefficient) => multiply(coefficient, scale));
}

/** For each list of values, the polynomial of lowest degree that takes them at `xs`. */
export function interpolate(xs: readonly number[], valueLists: readonly (readonly number[])[]): number[][] {
  const basis = xs.map((x) => basisAt(x, xs));
  return valueLists.map((values) =>
    xs.map((_, degree) => values.reduce((sum, value, i) => sum ^ multiply(value, basis[i]?.[degree] ?? 0), 0)),
  );
}
