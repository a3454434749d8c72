# A design describes a model matrix, which the device expands; see src/models/design.h. Its terms
# are lists of parts, and a part has the columns of one variable.

# What model.matrix() would make of a frame. `codes` has a row for each of the `variables` and a
# column for each term, and `numbers` are those of the terms that stay.
design_layout <- function(terms, frame, contrasts, is_sparse = FALSE) {
  codes <- without_response(attr(terms, "factors"), attr(terms, "response"))
  variables <- .subset(frame, seq_len(length(attr(terms, "variables")) - 1))
  is_factor <- logical(length(variables))
  # Plain doubles need no coding or check, and have one column.
  coded <- integer()
  for (k in variables_in_terms(codes)) {
    x <- variables[[k]]
    if (is.double(x) && is.null(attributes(x))) next
    variables[[k]] <- x <- as_variable(x)
    check_predictor(x, names(variables)[[k]])
    is_factor[[k]] <- is.factor(x)
    coded <- c(coded, k)
  }
  variables[is_factor] <- with_contrasts(variables[is_factor], contrasts, is_sparse)
  has_intercept <- attr(terms, "intercept") > 0
  # Without an intercept, the first factor keeps all its levels.
  if (!has_intercept && any(is_factor)) codes[which.max(codes > 0 & is_factor)] <- 2L
  count <- length(attr(terms, "term.labels"))
  is_kept <- .colSums(codes, length(variables), count) > 0
  widths <- as.double(is_kept)
  for (k in coded) widths <- widths * c(1, coded_widths(variables[[k]]))[codes[k, ] + 1L]
  if (is_sparse) check_sparse_width(sum(widths) + has_intercept, "the model matrix")
  check_dims(c(count_frame_rows(frame), sum(widths)))
  list(
    variables = variables, codes = codes, numbers = seq_len(count)[is_kept],
    has_intercept = has_intercept, assign = c(if (has_intercept) 0L, rep(seq_len(count), widths)),
    contrasts = if (any(is_factor)) lapply(variables[is_factor], attr, "contrasts")
  )
}

# The places, names and codes of each term's variables.
layout_terms <- function(layout) {
  codes <- layout$codes
  lapply(layout$numbers, function(k) {
    used <- unname(which(codes[, k] > 0))
    list(number = k, variables = used, names = rownames(codes)[used], codes = codes[used, k])
  })
}

# As nrow(), without its two dispatches.
count_frame_rows <- function(frame) {
  .row_names_info(frame, 2L)
}

# The places of the variables that some term has, from the terms' attribute "factors".
variables_in_terms <- function(codes) {
  extents <- dim(codes)
  if (length(codes) > 0) seq_len(extents[[1]])[.rowSums(codes, extents[[1]], extents[[2]]) > 0]
}

without_response <- function(codes, response) {
  if (response > 0 && length(codes) > 0 && any(codes[response, ] > 0)) {
    is_response <- codes[response, ] > 0 & colSums(codes > 0) == 1
    if (any(is_response)) {
      warn_gpubase("input", "the response appeared on the right-hand side and was dropped")
      codes[, is_response] <- 0L
    }
  }
  codes
}

# As model.matrix() does, a design reads the stored numbers, whatever their class. Those of an
# integer64 are not its values.
check_predictor <- function(x, name) {
  if (!typeof(x) %in% c("double", "integer", "logical") || inherits(x, "integer64")) {
    stop_input(
      "`", name, "` is ", describe_value(x), ", which a model cannot use. Convert it with ",
      "`as.double()` or `factor()`."
    )
  }
}

as_variable <- function(x) {
  if (is.character(x) && NCOL(x) == 1) {
    with_levels_of(x, sort(unique(as.vector(x))))
  } else if (is.logical(x) && !is.matrix(x)) {
    structure(as.vector(x) + 1L, levels = c("FALSE", "TRUE"), class = "factor")
  } else {
    x
  }
}

with_contrasts <- function(factors, given, is_sparse) {
  if (!is.null(given) && (!is.list(given) || is.null(names(given)))) {
    stop_input("`contrasts` must be a named list.")
  }
  for (name in names(given)[!names(given) %in% names(factors)]) {
    warn_gpubase("input", "variable '", name, "' is absent, its contrast will be ignored")
  }
  for (k in seq_along(factors)) {
    x <- factors[[k]]
    name <- names(factors)[[k]]
    chosen <- given[[name]]
    # A function would make a dense matrix of the levels at once.
    if (is_sparse && is.function(chosen)) check_sparse_width(nlevels(x) - 1, paste0("`", name, "`"))
    if (is.matrix(chosen)) {
      contrasts(x, ncol(chosen)) <- chosen
    } else if (!is.null(chosen) || is.null(attr(x, "contrasts"))) {
      contrasts(x) <- chosen %||% as.character(getOption("contrasts"))[[1 + is.ordered(x)]]
    }
    factors[[k]] <- x
  }
  factors
}

# Under the code 1, which is for contrasts, and 2, which is for all levels.
coded_widths <- function(x) {
  if (!is.factor(x)) {
    return(rep(NCOL(x), 2))
  }
  count <- length(attr(x, "levels"))
  c(ncol(attr(x, "contrasts")) %||% (count - 1), count)
}

# As factor(x, levels), which takes several times as long.
with_levels_of <- function(x, levels) {
  codes <- if (is.factor(x)) match(attr(x, "levels"), levels)[x] else match(x, levels)
  attr(codes, "levels") <- levels
  class(codes) <- c(if (is.ordered(x)) "ordered", "factor")
  codes
}

# A matrix with a row for each level.
factor_coding <- function(x, code, is_sparse = FALSE) {
  chosen <- if (code == 1) attr(x, "contrasts")
  if (code == 1 && !is.character(chosen)) {
    return(chosen)
  }
  if (code == 2) {
    return(contr.treatment(levels(x), contrasts = FALSE, sparse = is_sparse))
  }
  make <- get(chosen, globalenv(), mode = "function")
  can_be_sparse <- is_sparse && "sparse" %in% names(formals(make)) && chosen != "contr.poly"
  if (can_be_sparse) make(levels(x), sparse = TRUE) else make(attr(x, "levels"))
}

column_labels <- function(x, name, is_coding = FALSE) {
  if (is_coding || NCOL(x) > 1) paste0(name, dimnames(x)[[2]] %||% seq_len(NCOL(x))) else name
}

# The names of the products of two sets of columns, of which the `first` vary fastest.
crossed_labels <- function(first, second) {
  if (is.null(first)) {
    return(second)
  }
  paste(first, rep(second, each = length(first)), sep = ":", recycle0 = TRUE)
}

number_part <- function(values, is_constant = FALSE, names = NULL, width = NCOL(values)) {
  list(values = values, width = width, table = NULL, is_constant = is_constant, names = names)
}

design_part <- function(x, name, code) {
  if (is.null(attributes(x))) {
    return(number_part(x, FALSE, name, 1L))
  }
  if (!is.factor(x)) {
    return(number_part(x, FALSE, column_labels(x, name)))
  }
  coding <- factor_coding(x, code)
  if (!is.matrix(coding)) coding <- as.matrix(coding)
  list(
    values = x, width = ncol(coding), table = rbind(0, coding), is_constant = FALSE,
    names = column_labels(coding, name, TRUE)
  )
}

new_design <- function(terms, rows, labels, claim = NULL) {
  `class<-`(list(terms = terms, rows = rows, labels = labels, claim = claim), "gpubase_design")
}

# This is much of the time of a small fit or prediction, and loops cost less than Map() does.
dense_design <- function(terms, frame, contrasts) {
  layout <- design_layout(terms, frame, contrasts)
  codes <- layout$codes
  count <- length(layout$variables)
  # A part serves every term that has its variable with the same code. The key 0 selects none.
  keys <- (seq_len(count) + count * (codes - 1L)) * (codes > 0L)
  parts <- vector("list", 2 * count)
  for (key in keys[keys > 0L]) {
    if (!is.null(parts[[key]])) next
    k <- (key - 1L) %% count + 1L
    parts[[key]] <- design_part(layout$variables[[k]], dimnames(codes)[[1]][[k]], 1 + (key > count))
  }
  described <- if (layout$has_intercept) list(list()) else list()
  labels <- if (layout$has_intercept) "(Intercept)" else character()
  for (number in layout$numbers) {
    term <- parts[keys[, number]]
    names <- term[[1]]$names
    for (part in term[-1]) names <- crossed_labels(names, part$names)
    described[[length(described) + 1]] <- term
    labels[length(labels) + seq_along(names)] <- names
  }
  row_names <- as.character(attr(frame, "row.names"))
  design <- new_design(described, length(row_names), list(row_names, labels))
  attr(design, "assign") <- layout$assign
  attr(design, "contrasts") <- layout$contrasts
  design
}

formula_design <- function(terms, frame, contrasts, sparse) {
  if (isTRUE(sparse)) {
    sparse_design(terms, frame, contrasts)
  } else {
    dense_design(terms, frame, contrasts)
  }
}

is_design <- function(x) {
  inherits(x, "gpubase_design")
}

#' @export
dim.gpubase_design <- function(x) {
  x <- unclass(x)
  c(x$rows, length(x$labels[[2]]))
}

#' @export
dimnames.gpubase_design <- function(x) {
  .subset2(x, "labels")
}

row_labels <- function(x) {
  if (is_design(x)) .subset2(x, "labels")[[1]] else if (is_matrix(x)) dimnames(x)[[1]] else names(x)
}

# A design, or a sparse matrix in R, with a column for each of the coefficients `names`.
with_intercept <- function(x, adds_intercept, names) {
  if (is_design(x)) {
    return(x)
  }
  if (!is_sparse(x)) {
    terms <- c(if (adds_intercept) list(list()), list(list(number_part(x))))
    return(new_design(terms, NROW(x), list(row_labels(x), names)))
  }
  x <- if (is_gpu_sparse(x)) as_host_sparse(x) else as_compressed_columns(x, "x")
  if (adds_intercept) x <- with_ones(x)
  x@Dimnames[2] <- list(names)
  x
}

# Moves those of the design's device arrays that `must_move`.
with_host_values <- function(design, must_move = function(values) TRUE) {
  terms <- .subset2(design, "terms")
  for (j in seq_along(terms)) {
    for (k in seq_along(terms[[j]])) {
      values <- terms[[j]][[k]]$values
      if (is.object(values) && is_gpu_array(values) && must_move(values)) {
        design$terms[[j]][[k]]$values <- to_host(values)
      }
    }
  }
  design
}

# As model.matrix() gives it.
host_matrix <- function(x) {
  if (!is_design(x)) {
    return(x)
  }
  values <- cpp_design_values(with_host_values(x))
  attributes(values) <- list(
    dim = dim(x), dimnames = x$labels, assign = attr(x, "assign"), contrasts = attr(x, "contrasts")
  )
  values
}
