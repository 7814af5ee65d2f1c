// What this browser remembers between visits. Where storage is blocked, it lasts for the page.

const unsaved = new Map();

export function recall(name) {
  try {
    return localStorage.getItem(`mesh.${name}`);
  } catch {
    return unsaved.get(name) ?? null;
  }
}

/** Calls `changed` when another tab changes what is remembered under `name`. */
export function watch(name, changed) {
  addEventListener("storage", ({ key }) => (key === null || key === `mesh.${name}`) && changed());
  // A page that Back brings out of the browser's cache heard nothing while it was there.
  let left = null;
  addEventListener("pagehide", () => {
    left = recall(name);
  });
  addEventListener("pageshow", ({ persisted }) => persisted && recall(name) !== left && changed());
}

export function remember(name, value) {
  try {
    if (value) localStorage.setItem(`mesh.${name}`, value);
    else localStorage.removeItem(`mesh.${name}`);
  } catch {
    unsaved.set(name, value);
  }
}
