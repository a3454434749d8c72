# The data of multilevel.R. Its rows number their groups, and an id maker turns those numbers into
# what a user would hold, in the same order. The last number is kept for a new level.

id_count <- 6

pick <- function(...) {
  ...elt(sample(...length(), 1))
}

has_package <- function(name) {
  suppressMessages(requireNamespace(name, quietly = TRUE))
}

# Numbers that start anywhere, and have any step that doubles can tell apart there.
spaced_numbers <- function(powers, steps) {
  function(k, noise) {
    start <- floor((1 + 7 * noise[[1]]) * 10^powers[[ceiling(noise[[2]] * length(powers))]])
    start + k * steps[[ceiling(noise[[3]] * length(steps))]]
  }
}

id_makers <- list(
  factor = function(k, noise) factor(letters[k], c("none", letters[1:8])),
  ordered = function(k, noise) ordered(month.name[k], month.name),
  text = function(k, noise) c("a", "b c", "d,e", "f", "NA", "z")[k],
  colons = function(k, noise) strrep("a:", k),
  padded = function(k, noise) sprintf("%03d", k),
  integer = function(k, noise) (as.integer(k) - 2L) * 100000L,
  round = function(k, noise) k * 1e5,
  numbered = function(k, noise) factor(k * 10^ceiling(12 * noise[[1]] - 5)),
  whole = spaced_numbers(0:15, 1),
  large = spaced_numbers(12:15, 1:2),
  fraction = spaced_numbers(0:8, c(0.1, 1 / 3, 1e-3)),
  tiny = function(k, noise) k * 1e-20,
  logical = function(k, noise) k > 1,
  date = function(k, noise) as.Date("2020-01-01") + k,
  day = function(k, noise) factor(as.Date("2020-01-01") + k),
  time = function(k, noise) as.POSIXct("2020-01-01 09:30", "Asia/Tokyo") + 60 * k,
  instant = function(k, noise) as.POSIXct("2020-01-01", "UTC") + k / 8,
  duration = function(k, noise) as.difftime(k, units = "hours"),
  labelled = function(k, noise) haven::labelled(k + 0, c(first = 1, second = 2)),
  integer64 = function(k, noise) bit64::as.integer64(2)^ceiling(62 * noise[[1]]) + k - 4L
)

kinds_for_lme4 <- c(
  "factor", "ordered", "text", "padded", "integer", "round", "tiny", "logical", "date", "day",
  "time"
)

packages_for <- function(kinds) {
  needs <- c(labelled = "haven", integer64 = "bit64")
  needs[names(needs) %in% kinds]
}

draw_rows <- function(family, count = 48) {
  mixed <- function(values) sample(rep_len(values, count))
  rows <- data.frame(
    y = switch(family, gaussian = rnorm(count), poisson = rpois(count, 2), binomial = mixed(0:1)),
    x = rnorm(count), w = runif(count, 1, 3), f = factor(rep_len(c("p", "q", "r"), count)),
    s = mixed(c("u", "v")), o = ordered(mixed(1:3)), flag = rep_len(c(TRUE, FALSE), count),
    k = mixed(c(2L, 10L, 30L)), g = mixed(1:sample(2:5, 1)), h = mixed(1:3)
  )
  if (runif(1) < 0.3) rows[count, sample(c("y", "g", "h"), 1)] <- NA
  structure(rows, noise = runif(3))
}

with_ids <- function(rows, kinds) {
  for (name in names(kinds)) {
    rows[[name]] <- id_makers[[kinds[[name]]]](seq_len(id_count), attr(rows, "noise"))[rows[[name]]]
  }
  rows
}

held_as <- function(data, holder) {
  switch(holder,
    data.frame = data,
    tibble = tibble::as_tibble(data),
    data.table = data.table::as.data.table(data)
  )
}

# The same ids in other types. A name with a question mark is of a form that may lose something.
other_forms <- function(id, kind) {
  printed <- list(text = as.character(id), factor = factor(as.character(id)))
  unsure <- setNames(printed, c("text?", "factor?"))
  switch(kind,
    padded = ,
    numbered = c(printed, list(number = as.double(as.character(id)))),
    integer = ,
    round = c(printed, list(integer = as.integer(id), double = as.double(id))),
    whole = ,
    large = c(unsure, list(digits = sprintf("%.0f", id))),
    fraction = c(printed, list(reread = as.double(as.character(id)))),
    logical = c(printed, list(number = as.integer(id))),
    date = c(printed, list(
      whole = .Date(as.integer(id)), `time?` = as.POSIXct(id), `number?` = as.double(id)
    )),
    day = c(printed, list(date = as.Date(id))),
    time = c(printed, list(zone = .POSIXct(as.double(id), "UTC"))),
    instant = unsure,
    duration = c(unsure, list(minutes = as.difftime(as.double(id, "mins"), units = "mins"))),
    labelled = list(number = as.double(id), labels = haven::as_factor(id)),
    integer64 = c(printed, list(`double?` = suppressWarnings(as.double(id)))),
    printed
  )
}
