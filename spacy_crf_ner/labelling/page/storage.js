// What outlives a reload: the theme, and drafts, which are edits that are not accepted yet.

const nameOf = ({ key, revision }) => `draft ${key} ${revision}`;

// A browser may forbid storage. The page then works without drafts.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export const loadDraft = (passage) =>
  withStorage((storage) => JSON.parse(storage.getItem(nameOf(passage))));

export const saveDraft = (passage, spans) =>
  withStorage((storage) => storage.setItem(nameOf(passage), JSON.stringify(spans)));

export const dropDraft = (passage) => withStorage((storage) => storage.removeItem(nameOf(passage)));

export function restoreTheme() {
  const theme = withStorage((storage) => storage.getItem("theme"));
  if (theme) document.documentElement.dataset.theme = theme;
}

export function toggleTheme() {
  const { dataset } = document.documentElement;
  const current = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  dataset.theme = current === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem("theme", dataset.theme));
}
