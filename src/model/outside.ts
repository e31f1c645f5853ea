/** The caller of a `BrokenLink` that was tried from the operator's machine. */
export const OUTSIDE = 'your machine';
