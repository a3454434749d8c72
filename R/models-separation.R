# Says what separates the response. The coefficients that diverge can mislead: if a factor's
# reference level has no successes, they are those of all its other levels. So the levels are named.
describe_separation <- function(maximum, data, model) {
  is_binary <- distribution_of(model$likelihood)$is_proportion
  if (data$successes == 0 || is_binary && data$successes == data$weight) {
    diverging <- if (data$intercept > 0) data$intercept else maximum$diverging
    return(paste0(
      "The response has only ", if (is_binary) "one class" else "zeros", ", which ",
      name_list(data$names[diverging]), " predicts perfectly."
    ))
  }
  diverging <- maximum$diverging
  terms <- attr(model$x, "assign")[diverging]
  reasons <- character()
  for (term in setdiff(terms, 0)) {
    lacking <- levels_lacking_a_class(model, term)
    if (length(lacking) > 0) diverging <- setdiff(diverging, maximum$diverging[terms == term])
    reasons <- union(reasons, lacking)
  }
  paste0(
    "The response is separated",
    if (length(diverging) > 0) paste(" by", name_list(data$names[diverging])),
    if (length(reasons) > 0) paste0(": ", paste(reasons, collapse = "; ")), "."
  )
}

# Phrases for the levels of a term that is made of factors. An interaction is only blamed if none of
# its factors is.
levels_lacking_a_class <- function(model, term) {
  terms <- model$kept$terms
  is_used <- attr(terms, "factors")[, term] > 0
  classes <- attr(terms, "dataClasses")[seq_along(is_used)][is_used]
  if (!all(classes %in% c("factor", "ordered", "character", "logical"))) {
    return(NULL)
  }
  lacks <- c(successes = "no successes", failures = "no failures")
  if (!distribution_of(model$likelihood)$is_proportion) lacks <- c(successes = "only zeros")
  describe <- function(variables) {
    counts <- do.call(rbind, unname(each_part(model, "count_classes", variables)))
    counts <- rowsum(counts, rownames(counts), reorder = FALSE)
    unlist(lapply(names(lacks), function(class) {
      levels <- rownames(counts)[counts[, class] == 0 & rowSums(counts) > 0]
      if (length(levels) > 0) {
        paste0(
          ngettext(length(levels), "level ", "levels "), name_list(levels), " of `",
          paste(variables, collapse = ":"), ngettext(length(levels), "` has ", "` have "),
          lacks[[class]]
        )
      }
    }))
  }
  unlist(lapply(names(classes), describe)) %||% if (length(classes) > 1) describe(names(classes))
}

# The weighted successes and failures in each level of those variables together.
count_classes <- function(model, variables) {
  groups <- do.call(paste, c(unname(as.list(model$frame)[variables]), sep = ":"))
  counts <- cbind(successes = as.double(model$y), failures = 1 - as.double(model$y))
  rowsum(counts * as.double(model$weights %||% 1), groups, reorder = FALSE)
}
