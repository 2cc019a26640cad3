const HEADER = /^(?:\s|\/\/.*[\r\n]|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:model|library|automaton)\b/;

/** NVIDIA's assembly and PreTeXt also end in `.ptx`, but neither starts with one of our headers. */
export function startsLikePtxc(text: string): boolean {
  return HEADER.test(text.slice(0, 100_000));
}
