// Every request of the console that fails says so, until the same control succeeds or the notice is closed.
const notice = document.getElementById("failure");
let failedControl;

function sayFailed(cause, control) {
  failedControl = control;
  notice.querySelector("p").textContent = notice.dataset[cause];
  notice.hidden = false;
}
notice.querySelector("button").addEventListener("click", () => (notice.hidden = true));

function causeOf(status) {
  if (status === 0) return "unanswered";
  if (status === 403) return "forbidden";
  return status < 500 ? "refused" : "broken";
}

for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
  document.addEventListener(failure, ({ detail }) => sayFailed(causeOf(detail.xhr.status), detail.requestConfig.elt));
}

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, pathInfo, requestConfig } = event.detail;
  // A browser follows the redirect to the sign-in page, which must not pass for the answer.
  if (new URL(xhr.responseURL).pathname !== new URL(pathInfo.finalRequestPath, location.href).pathname) {
    event.preventDefault();
    sayFailed("signedOut", requestConfig.elt);
  } else if (xhr.status < 400 && requestConfig.elt === failedControl) {
    notice.hidden = true;
  }
});

// Fields that search as one types ask through jQuery, and would show a failure as "No results".
window.django?.jQuery?.(document).on("ajaxComplete", (_, answer) => {
  if (answer.statusText === "abort") return;
  if (!answer.responseJSON?.results) sayFailed(answer.status === 200 ? "signedOut" : causeOf(answer.status), "search");
  else if (failedControl === "search") notice.hidden = true;
});
