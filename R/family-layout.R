# A layout says how a fit's coefficients make its predictors from the design, which has these
# `names`. Each of its `parts` has the `places` of its coefficients, and their `columns`. A part
# also adds its `offsets`, which are columns too, and the model's own offset if it `has_offset`. The
# `centre` of a Cox model is the row that has a predictor of 0, whose `shift` is its offset.

new_layout <- function(definition, formulas, names, is_centred) {
  first <- 0
  parts <- Map(definition$parts, names(definition$parts), f = function(part, name) {
    own <- if (part$terms == "cuts") {
      list(names = part$names)
    } else {
      formula <- formulas[[if (part$terms == "main") "main" else name]] %||% list(columns = 1L)
      columns <- as.integer(formula$columns)
      if (is_centred && part$terms == "main") columns <- setdiff(columns, 1L)
      is_lone <- identical(columns, 1L) && length(formula$offsets) == 0 && !is.null(part$lone)
      list(
        columns = columns, offsets = formula$offsets, has_offset = part$terms == "main", unit = 1,
        follows_main = part$terms == "main" || isTRUE(formula$follows_main),
        names = if (is_lone) part$lone else paste0(part$prefix, names[columns], recycle0 = TRUE)
      )
    }
    own$places <- first + seq_along(own$names)
    first <<- first + length(own$names)
    own
  })
  list(names = names, parts = parts, derivatives = "automatic")
}

is_cuts <- function(part) {
  is.null(part$columns)
}

layout_coefficients <- function(layout) {
  as.character(unlist(lapply(layout$parts, `[[`, "names"), use.names = FALSE))
}

main_parts <- function(layout) {
  names(Filter(function(part) isTRUE(part$has_offset), layout$parts))
}

# Columns by the part's coefficients.
part_map <- function(part, layout) {
  map <- matrix(0, length(layout$names), length(part$columns))
  map[cbind(part$columns, seq_along(part$columns))] <- 1
  if (!is.null(layout$centre)) map[1, ] <- -layout$centre[part$columns]
  map
}

# The arguments of a family's density. Each is its `map` times the coefficients at its `places`,
# plus what is `fixed`. That gives a number for each column, or else for each category.
layout_predictors <- function(layout, has_maps = TRUE) {
  do.call(c, unname(Map(layout$parts, names(layout$parts), f = function(part, name) {
    if (!is_cuts(part)) {
      part$fixed <- tabulate(c(0L, part$offsets), length(layout$names))
      part$fixed[[1]] <- -(layout$shift %||% 0)
      if (has_maps) part$map <- part_map(part, layout)
      return(setNames(list(part), name))
    }
    cuts <- diag(length(part$places))
    threshold <- function(map) list(map = map, fixed = 0, places = part$places, unit = 1)
    list(lower = threshold(rbind(0, cuts)), upper = threshold(rbind(cuts, 0)))
  })))
}

# nolint start: object_name_linter.
#' @export
response_rows.gpu_family <- function(y, weights, offset, rows, likelihood) {
  # nolint end
  if (NROW(y) != rows) {
    stop_input("`y` must have a value for each of the ", whole_number(rows), " rows.")
  }
  checked <- function(x, name, least) {
    x <- plain_numbers(to_host(x))
    if (!isTRUE(all(x >= least & x < Inf))) {
      stop_input("`", name, "` must be finite", if (least == 0) " and not negative", ".")
    }
    x
  }
  if (!is.null(weights)) weights <- checked(weights, "weights", 0)
  if (!is.null(offset)) offset <- checked(offset, "offset", -.Machine$double.xmax)
  if (identical(max(weights %||% 1), 0)) stop_input("No row has a positive weight.")
  is_used <- if (is.null(weights)) TRUE else weights > 0
  found <- kind_of(likelihood$family)$response(to_host(y), is_used, likelihood$shape)
  likelihood$shape <- found$shape %||% list()
  list(
    y = found$columns[[1]], responses = found$columns, weights = weights, trials = NULL,
    offset = offset, likelihood = likelihood
  )
}
