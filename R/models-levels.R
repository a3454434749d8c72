# The levels of a grouping variable are matched by value, and not by their printed form. Its values
# are a list of their `kind`, a text `keys` for each that only equal values share, the `labels` to
# show, and the `codes` of some rows among them.

kind_of_values <- function(x) {
  known <- c(
    factor = "text", Date = "dates", POSIXct = "times", difftime = "durations",
    integer64 = "numbers"
  )
  inherited <- known[names(known) %in% class(x)]
  if (length(inherited) > 0) {
    inherited[[1]]
  } else if (is.object(x) && !inherits(x, "haven_labelled")) {
    "other"
  } else {
    switch(typeof(x), character = "text", logical = , integer = , double = "numbers", "other")
  }
}

# As in factor(), 0.1 + 0.2 is 0.3. But from 1e9 on, where ids and times are, every digit counts.
number_keys <- function(x) {
  if (is.integer(x)) {
    return(replace(sprintf("%d", x), is.na(x), NA))
  }
  x <- as.double(x) + 0
  is_whole <- x == floor(x) & abs(x) < 1e21
  keys <- sprintf(c("%.15g", "%.0f")[1 + is_whole %in% TRUE], x)
  large <- which(abs(x) >= 1e9 & !is_whole)
  for (format in c("%.16g", "%.17g")) {
    large <- large[as.double(keys[large]) != x[large]]
    keys[large] <- sprintf(format, x[large])
  }
  replace(keys, is.na(x), NA)
}

time_labels <- function(keys, zone) {
  seconds <- as.double(keys)
  times <- .POSIXct(floor(seconds), zone)
  fractions <- substring(sub("\\.?0*$", "", sprintf("%.6f", seconds - floor(seconds))), 2)
  paste0(format(times, if (any(nzchar(fractions))) "%Y-%m-%d %H:%M:%S" else ""), fractions)
}

# Only its own methods know what another class means, so it counts as its text.
as_printed_factor <- function(x, name) {
  printed <- as_input_error(factor(as.character(x), unique(as.character(sort(unique(x))))), name)
  if (nlevels(printed) != length(unique(x[!is.na(x)]))) {
    stop_input(name, " has different values that print alike. Make it text or plain numbers.")
  }
  printed
}

# The `distinct` values of a plain vector in order, and each element's place among them as `codes`.
ranked_values <- function(x, distinct = sort(unique(x))) {
  cpp_rank_whole_numbers(x) %||% list(distinct = distinct, codes = match(x, distinct))
}

read_values <- function(x, name) {
  if (inherits(x, "AsIs")) oldClass(x) <- setdiff(oldClass(x), "AsIs")
  x <- if (inherits(x, "POSIXlt")) as.POSIXct(x) else to_host(x)
  if (is.null(x) || !is.atomic(x) || NCOL(x) != 1) {
    stop_input("The grouping factor ", name, " must be one column of values.")
  }
  if (kind_of_values(x) == "other") x <- as_printed_factor(x, name)
  kind <- kind_of_values(x)
  is_long <- inherits(x, "integer64")
  if (is_long) loadNamespace("bit64")
  plain <- if (is_long) as.character(x) else as.vector(unclass(x))
  if (anyNA(x)) plain[is.na(x)] <- NA
  ranked <- if (is_long) {
    ranked_values(plain, as.character(sort(unique(x))))
  } else {
    ranked_values(plain)
  }
  distinct <- ranked$distinct
  keys <- switch(kind,
    text = if (is.factor(x)) levels(x)[distinct] else distinct,
    numbers = if (is_long) distinct else number_keys(distinct),
    dates = number_keys(floor(distinct)),
    times = number_keys(distinct),
    durations = number_keys(as.double(.difftime(distinct, units(x)), "secs"))
  )
  is_first <- !duplicated(keys)
  zone <- c(attr(x, "tzone"), "")[[1]]
  labels <- switch(kind,
    text = keys,
    numbers = if (is.logical(plain)) as.character(distinct) else keys,
    dates = format(.Date(distinct)),
    times = time_labels(keys, zone),
    durations = as.character(x[match(distinct, plain)])
  )
  list(
    kind = kind, keys = keys[is_first], labels = labels[is_first], zone = zone,
    is_double = is.double(plain), named = attr(x, "labels", exact = TRUE),
    codes = if (all(is_first)) ranked$codes else match(keys, keys[is_first])[ranked$codes]
  )
}

# The keys that text has as values `like` those, and NA where it is none.
keys_of_text <- function(text, like) {
  read_as <- function(pattern, read) number_keys(read(ifelse(grepl(pattern, text), text, NA)))
  switch(like$kind,
    numbers = {
      named <- c(like$named, `FALSE` = 0, `TRUE` = 1)
      numbers <- ifelse(text %in% names(named), named[text], suppressWarnings(as.double(text)))
      is_exact <- is_digits(text) & abs(numbers) >= 1e9
      ifelse(is_exact, sub("^(-?)0+", "\\1", text), number_keys(numbers))
    },
    dates = read_as("^\\d+-\\d+-\\d+$", function(text) as.Date(text, "%Y-%m-%d")),
    times = read_as("^\\d+-\\d+-\\d+( \\d+:\\d+:[0-9.]+)?$", function(text) {
      as.POSIXct(paste(text, "00:00:00"), like$zone, format = "%Y-%m-%d %H:%M:%OS")
    }),
    durations = like$keys[match(text, like$labels)]
  )
}

is_digits <- function(text) {
  grepl("^-?[0-9]+$", text)
}

# Text or doubles as values `like` those, with the keys that `may_be_rounded`.
converted_values <- function(values, like) {
  if (values$kind != "text") {
    is_large <- values$is_double & abs(as.double(values$keys)) >= 2^53
    return(list(keys = values$keys, may_be_rounded = is_large))
  }
  keys <- keys_of_text(values$keys, like)
  list(keys = keys, may_be_rounded = !is_digits(values$keys) & !is.na(keys))
}

# Whether a value that may have lost digits could stand for another one on the other side.
is_ambiguous <- function(one, other, like) {
  rounded <- function(keys) {
    numbers <- as.double(keys)
    if (like$kind == "times") time_labels(floor(numbers), like$zone) else sprintf("%.15g", numbers)
  }
  unsure <- one$keys[one$may_be_rounded]
  keys <- unique(c(unsure, other$keys[!is.na(other$keys)]))
  printed <- rounded(keys)
  any(printed[keys %in% unsure] %in% printed[duplicated(printed) & keys %in% other$keys])
}

# The place of each of the `new` values among the fit's `old` ones, or NA.
match_values <- function(new, old, name) {
  has_same_type <- new$kind == old$kind && (new$kind != "numbers" || new$is_double == old$is_double)
  if (has_same_type || length(new$keys) == 0) {
    return(match(new$keys, old$keys))
  }
  refuse <- function(why) {
    stop_input(
      name, " has ", new$kind, " here, and had ", old$kind, " in the fit's data. ", why,
      " Give it the type that it had."
    )
  }
  like <- if (old$kind == "text") new else old
  if (!all(c(new$kind, old$kind) %in% c("text", like$kind))) refuse("Those cannot be compared.")
  new <- converted_values(new, like)
  known <- converted_values(old, like)
  # Any word can name a new level among numbers.
  if (all(is.na(known$keys)) || like$kind != "numbers" && anyNA(new$keys)) {
    refuse("The text cannot be read in that way.")
  }
  is_repeated <- any(new$keys %in% known$keys[duplicated(known$keys, incomparables = NA)])
  if (is_repeated || is_ambiguous(new, known, like) || is_ambiguous(known, new, like)) {
    refuse("Some values could then be more than one level.")
  }
  match(new$keys, known$keys, incomparables = NA)
}

# Numbers the combinations of several vectors of codes in order. Ranking after each keeps the
# numbers small.
combined_codes <- function(codes) {
  Reduce(x = codes, f = function(earlier, own) {
    ranked_values(as.double(earlier) * max(own, 0, na.rm = TRUE) + own)$codes
  })
}

# One row of each level.
rows_of_levels <- function(codes) {
  replace(integer(max(codes)), codes, seq_along(codes))
}

with_codes_at <- function(values, rows) {
  replace(values, "codes", list(values$codes[rows]))
}

factor_names <- function(factors) {
  paste0("`", vapply(factors, deparse1, ""), "`")
}

# The `levels` that some columns make together, their `values`, and the rows' `codes`.
read_levels <- function(columns, factors) {
  values <- unname(Map(read_values, columns, factor_names(factors)))
  codes <- combined_codes(lapply(values, `[[`, "codes"))
  if (anyNA(codes)) stop_input(toString(factor_names(factors)), " must have no missing values.")
  values <- lapply(values, with_codes_at, rows_of_levels(codes))
  labels <- lapply(values, function(own) own$labels[own$codes])
  list(levels = make.unique(do.call(paste, c(labels, sep = ":"))), values = values, codes = codes)
}

# The group's level at each row of the columns. Codes beyond its levels are those of new ones.
level_codes <- function(group, columns) {
  both <- Map(columns, group$values, factor_names(group$factors), f = function(x, old, name) {
    new <- read_values(x, name)
    places <- match_values(new, old, name)
    places[is.na(places)] <- length(old$keys) + seq_len(sum(is.na(places)))
    # A factor may have NA as a level.
    c(old$codes, replace(places[new$codes], is.na(new$codes), match(NA, old$keys)))
  })
  codes <- combined_codes(both)
  known <- seq_along(group$levels)
  match(codes[-known], unique(c(codes[known], codes[!is.na(codes)])))
}
