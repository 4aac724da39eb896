COMMENT ON TYPE pgdep.relationship IS
    'Whether a parent table''s x goes with its children''s y. A test that cannot be made is NULL.';

DO $$
DECLARE
    name text;
    meaning text;
BEGIN
    FOR name, meaning IN VALUES
        ('mu', 'How well x predicts y in the flattened table: a row for each child, or with an '
               'aggregate, for each parent.'),
        ('p_value', 'The one to use: entity_p, or if x goes with the number of children, the '
                    'larger of entity_p and pooled_p.'),
        ('naive_p', 'The p-value of the flattened table, which ignores how its rows are related.'),
        ('entity_p', 'The p-value from shuffling x among the parents.'),
        ('degree_p', 'The p-value of x going with the number of children.'),
        ('pooled_p', 'The p-value from comparing only parents with equally many children.'),
        ('cluster_p',
         'The p-value of parents that share an x differing in y. NULL for aggregates.'),
        ('parents', 'The parents tested: those that have children.'),
        ('children', 'Their children.'),
        ('childless', 'The parents left out, since no child of theirs counts.'),
        ('orphans', 'The children left out, since no parent has their key.'),
        ('share_tested', 'The share of the children whose parents pooled_p compares.'),
        ('verdict', 'associated, mixed, clustered, no_evidence, degree, inconclusive, '
                    'inseparable or untestable.'),
        ('explanation', 'The verdict as a sentence.'),
        ('child', 'The child table.'),
        ('x', 'The parent''s column.'),
        ('y', 'The child''s column. NULL where children are only counted.'),
        ('q_value', 'p_value adjusted by Benjamini and Hochberg''s method for the testable rows '
                    'of the same call.'),
        ('parent', 'The parent table.'),
        ('via', 'The columns of the child, or of the link table, that refer to the parent.'),
        ('aggregate', 'What stands for a parent''s children. NULL if each of them counts.'),
        ('null_keys', 'The children left out, since their key is NULL or they have no link.'),
        ('log10_p', 'The logarithm of p_value, which does not underflow.'),
        ('x_bins', 'The bins of x, as JSON that the bins option takes.'),
        ('y_bins', 'The bins of y or of its aggregate, as JSON that the bins option takes.'),
        ('note', 'What was left out, and what else a reader should know.')
    LOOP
        EXECUTE format('COMMENT ON COLUMN pgdep.relationship.%I IS %L', name, meaning);
    END LOOP;
END
$$;
