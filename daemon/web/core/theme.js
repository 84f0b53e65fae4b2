/* Light or dark theme. Follows prefers-color-scheme until the user selects one. */

const THEME_STORAGE_KEY = 'cosmod.theme';
const darkSchemeQuery = matchMedia('(prefers-color-scheme: dark)');
const root = document.documentElement;

function applyTheme() {
  root.dataset.theme =
    localStorage.getItem(THEME_STORAGE_KEY) ?? (darkSchemeQuery.matches ? 'dark' : 'light');
  document.dispatchEvent(new Event('themechange'));
}

export function initTheme() {
  darkSchemeQuery.addEventListener('change', applyTheme);
  applyTheme();
}

export function switchTheme() {
  localStorage.setItem(THEME_STORAGE_KEY, root.dataset.theme === 'dark' ? 'light' : 'dark');
  applyTheme();
}

/* Returns the CSS custom property --`name`, for drawing on a canvas. */
export const getThemeValue = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
