// The part of the project's own fast-check, 4 or 5, that the probe uses.
declare module 'fast-check' {
  type MakeProperty = (arbitrary: unknown, predicate: () => void) => object;
  export const property: MakeProperty;
  export const asyncProperty: MakeProperty;
  export function constant(value: unknown): unknown;
  export function configureGlobal(parameters: object): void;
  export function readConfigureGlobal(): object;
}
