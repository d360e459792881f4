/**
 * Never rejects: it ends early if `signal` aborts.
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", end);
  });
}

/**
 * Repeats `action` while the page is in view, with a pause before each time.
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @param {() => unknown} action
 */
export async function every(milliseconds, signal, action) {
  while (!signal.aborted) {
    await pause(milliseconds, signal);
    if (!signal.aborted && !document.hidden) await action();
  }
}

/**
 * However often the returned function is called, `paint` runs once, in the next frame.
 * @param {() => void} paint
 */
export function oncePerFrame(paint) {
  let due = false;
  return () => {
    if (due) return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      paint();
    });
  };
}

/**
 * Passes on what `load` gives, unless a later load has overtaken it.
 * @template T
 * @param {() => Promise<T>} load
 * @param {(value: T) => void} show
 */
export function inOrder(load, show) {
  let started = 0;
  let shown = 0;
  return async () => {
    const turn = ++started;
    const value = await load();
    if (turn > shown) {
      shown = turn;
      show(value);
    }
    return value;
  };
}
