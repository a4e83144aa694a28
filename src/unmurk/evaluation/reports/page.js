// Each article has one centre and one set of style variables, which all its panels follow.
const zoom = document.getElementById("zoom");
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP = 32; // pixels on the screen

// A window wider than the range is centred on it.
function within(centre, size, low, high) {
  return size >= high - low ? (low + high) / 2 : Math.min(Math.max(centre, low + size / 2), high - size / 2);
}

function synchronise(article) {
  const place = JSON.parse(article.dataset.place);
  const crop = article.querySelector(".crop");
  let [x, y] = place.focus;

  for (const figure of article.querySelectorAll("figure")) {
    if (!figure.querySelector(".crop img")) figure.querySelector(".crop").append(figure.querySelector("img").cloneNode());
  }

  function inset(top, left, bottom, right) {
    const shares = [top / place.height, 1 - right / place.width, 1 - bottom / place.height, left / place.width];
    return shares.map((share) => `${100 * Math.max(share, 0)}%`).join(" ");
  }

  function show(toX = x, toY = y) {
    const [width, height] = [crop.clientWidth / zoom.value, crop.clientHeight / zoom.value];
    x = within(toX, width, place.left, place.right);
    y = within(toY, height, place.top, place.bottom);
    const [left, top] = [x - width / 2, y - height / 2];
    const shift = [place.left - left, place.top - top].map((each) => `${Math.round(each * zoom.value)}px`);
    article.style.setProperty("--shift", shift.join(" "));
    article.style.setProperty("--width", `${(place.right - place.left) * zoom.value}px`);
    article.style.setProperty("--frame", inset(top, left, top + height, left + width));
    article.style.setProperty("--part", inset(place.top, place.left, place.bottom, place.right));
  }

  for (const pane of article.querySelectorAll(".whole, .crop")) {
    let last;
    pane.onpointerdown = (event) => {
      pane.setPointerCapture(event.pointerId);
      last = event;
      pane.onpointermove(event);
    };
    pane.onpointermove = (event) => {
      if (!pane.hasPointerCapture(event.pointerId)) return;
      const box = pane.getBoundingClientRect();
      if (pane.matches(".whole")) {
        show(((event.x - box.x) / box.width) * place.width, ((event.y - box.y) / box.height) * place.height);
      } else {
        show(x - (event.x - last.x) / zoom.value, y - (event.y - last.y) / zoom.value);
      }
      last = event;
    };
  }
  article.onkeydown = (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key];
    show(x + (across * STEP) / zoom.value, y + (down * STEP) / zoom.value);
  };
  zoom.addEventListener("change", () => show());
  new ResizeObserver(() => show()).observe(crop);
}

document.querySelectorAll("article").forEach(synchronise);
