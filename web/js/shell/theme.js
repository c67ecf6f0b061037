// The theme follows the system's until the user picks the other one.

const storageKey = "operator-profiler.theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");

function systemTheme() {
  return systemDark.matches ? "dark" : "light";
}

/**
 * Uses local storage, where the browser allows it.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function applyTheme() {
  document.documentElement.dataset.theme = withStorage((storage) => storage.getItem(storageKey)) ?? systemTheme();
  systemDark.onchange = applyTheme;
}

export function toggleTheme() {
  const { dataset } = document.documentElement;
  const theme = dataset.theme === "dark" ? "light" : "dark";
  dataset.theme = theme;
  withStorage((storage) => {
    if (theme === systemTheme()) storage.removeItem(storageKey);
    else storage.setItem(storageKey, theme);
  });
}
