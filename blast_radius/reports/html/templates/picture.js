// Pointing at a box, or moving the focus to it, fades all that shares no route with it.
for (const picture of document.querySelectorAll(".picture")) {
  const routesOf = (element) => element.dataset.routes.split(" ");
  const light = (node) => {
    const lit = new Set(node ? routesOf(node) : []);
    for (const element of picture.querySelectorAll("[data-routes]")) {
      element.classList.toggle("faded", Boolean(node) && !routesOf(element).some((route) => lit.has(route)));
    }
  };
  for (const type of ["pointerover", "focusin"]) {
    picture.addEventListener(type, (event) => light(event.target.closest(".node")));
  }
  for (const type of ["pointerleave", "focusout"]) picture.addEventListener(type, () => light(null));
}
