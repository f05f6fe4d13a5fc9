-- One row: the cases whose arc is in the network, and the upper triangle of the parts' covariance matrix.
SELECT
    COUNT(*) FILTER (WHERE causal_strength > 0.5) AS cases_with_arc,
    VAR_POP(causal_strength) AS c11,
    COVAR_POP(causal_strength, correlation) AS c12,
    COVAR_POP(causal_strength, effect_size) AS c13,
    COVAR_POP(causal_strength, temporal) AS c14,
    VAR_POP(correlation) AS c22,
    COVAR_POP(correlation, effect_size) AS c23,
    COVAR_POP(correlation, temporal) AS c24,
    VAR_POP(effect_size) AS c33,
    COVAR_POP(effect_size, temporal) AS c34,
    VAR_POP(temporal) AS c44
FROM work.credibility_part
