// Runs before the page is drawn. The theme is kept where the console's own switch keeps it.
document.documentElement.dataset.theme = JSON.parse(localStorage.getItem("adminTheme")) ?? "auto";
document.cookie = `agentsite_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
