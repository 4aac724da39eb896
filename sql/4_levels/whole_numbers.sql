-- Tells whole numbers that measure something from those that stand for something.

-- Whether the catalog says that a column's values stand for rows, here or in another table.
CREATE FUNCTION pgdep._declared_role(source regclass, column_name text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT CASE
            WHEN attidentity <> '' OR EXISTS (
                SELECT FROM pg_attrdef WHERE adrelid = source AND adnum = attnum
                  AND starts_with(pg_get_expr(adbin, adrelid), 'nextval(')) THEN 'serial'
            ELSE (SELECT min(CASE contype WHEN 'f' THEN 'foreign_key' ELSE 'primary_key' END)
                  FROM pg_constraint
                  WHERE conrelid = source AND contype IN ('f', 'p') AND attnum = ANY (conkey)) END
        FROM pg_attribute WHERE attrelid = source AND attname = column_name::name);
END
$$;

-- code, quantity or NULL: what a column's name suggests.
CREATE FUNCTION pgdep._name_suggests(name text) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    words CONSTANT text[] := array_remove(regexp_split_to_array(
        lower(regexp_replace(name, '([a-z])([A-Z])', E'\\1 \\2', 'g')), '[^a-z]+'), '');
    last CONSTANT text := words[cardinality(words)];
    of_codes CONSTANT text[] := '{id,key,code,cd,no,nr,nbr,num,number,sku,zip,fk,pk,phone,fips,
        idno,uid,pid,type,class,category,status}'::text[];
    of_things CONSTANT text[] := '{customer,client,user,account,person,subject,patient,student,
        employee,household,school,firm,company,store,shop,site,station,product,item,brand,team,
        country,state,region,county,district,city,zone,tract,industry,occupation}'::text[];
    of_quantities CONSTANT text[] := '{age,year,month,week,day,hour,minute,second,millisecond,ms,
        sec,min,hr,yr,date,time,timestamp,at,duration,tenure,delay,latency,price,cost,amount,amt,
        total,salary,income,wage,revenue,sale,profit,balance,fee,fare,spend,cent,usd,eur,count,cnt,
        qty,quantity,size,length,width,height,weight,depth,distance,area,volume,speed,byte,km,kg,
        cm,mile,sqft,score,rating,rate,ratio,percent,pct,points,temperature,temp,pressure,humidity,
        rank,mass,gram,mg,lb,oz,mm,meter,metre,inch,ft,mph,kmh,kwh,calorie,kcal,dose,altitude,
        elevation,population}'::text[];
BEGIN
    RETURN CASE
        WHEN last = ANY (of_codes) OR words[1] = 'id' OR last LIKE '%code' THEN 'code'
        WHEN words && of_quantities OR cardinality(words) > 1 AND words[1] IN ('n', 'num', 'number')
             OR ARRAY(SELECT left(word, -1) FROM unnest(words) AS word WHERE word LIKE '%s')
                && of_quantities THEN 'quantity'
        WHEN cardinality(words) = 1 AND last = ANY (of_things) THEN 'code'
        -- userid, custkey and ordernum, but not paid, valid or turkey.
        WHEN last ~ '(...(?<!pa|al|um|qu|br|lu|oi|ac|ip)id|...(?<!tur|hoc|mon)key|..num)$'
            THEN 'code' END;
END
$$;

CREATE FUNCTION pgdep._is_named_like_id(name text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT pgdep._name_suggests(name) IS NOT DISTINCT FROM 'code'
$$;

-- The first sign that ascending whole numbers with these counts measure something. Failing that,
-- `jagged` if they are shared out as codes are, and NULL if they are too even or too few to say.
CREATE FUNCTION pgdep._sign_of_quantity(wholes float8[], counts bigint[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    seen CONSTANT int := cardinality(wholes);
    tail CONSTANT int := greatest(3, (seen - 1) / 10);
    quarter CONSTANT int := (seen - 1) / 4;
    shape record;
    near record;
BEGIN
    IF wholes[1] >= 1800 AND wholes[seen] <= 2100 THEN
        RETURN 'years';
    END IF;
    SELECT sum(n) AS rows, stddev_pop(ln(n)) AS spread,
           greatest(avg(ln(gap)) FILTER (WHERE place <= tail),
                    avg(ln(gap)) FILTER (WHERE place >= seen - tail))
           - avg(ln(gap)) FILTER (WHERE place > quarter AND place < seen - quarter) AS thinning,
           CASE WHEN min(n) < max(n) THEN corr(ln(n), ln(next)) END AS smoothness,
           avg(abs(n - next) / (n + next)) AS roughness,
           count(*) FILTER (WHERE value::bigint % 10 = 0) AS tens,
           count(*) FILTER (WHERE value::bigint % 5 = 0) AS fives,
           avg(ln(n)) FILTER (WHERE value::bigint % 5 = 0)
           - avg(ln(n)) FILTER (WHERE value::bigint % 5 <> 0) AS heaping
    INTO shape
    FROM (SELECT unnest(wholes), unnest(wholes[2:]) - unnest(wholes), unnest(counts)::float8,
                 unnest(counts[2:])::float8, generate_series(1, seen))
        AS listed (value, gap, n, next, place);

    -- Postal codes thin out too: they have one length, repeat, and are not round.
    IF shape.thinning >= 0.85 AND NOT (
        wholes[1 + seen / 40] >= 10000 AND shape.tens < seen / 2.0 AND shape.rows > 2 * seen
        AND floor(log(wholes[1 + seen / 40])) = floor(log(wholes[seen - seen / 40]))) THEN
        RETURN 'thins_out';
    ELSIF shape.smoothness >= least(0.8, greatest(0.4, 3.5 / sqrt(seen))) THEN
        RETURN 'smooth';
    ELSIF least(shape.fives, seen - shape.fives) >= 3 AND shape.heaping >= greatest(
        0.5, 4 * shape.spread * sqrt(1.0 / greatest(1, shape.fives)
                                     + 1.0 / greatest(1, seen - shape.fives))) THEN
        RETURN 'heaped';
    -- Codes may go in tens, but only measurements are rounded to 5 or 25.
    ELSIF shape.fives = seen AND shape.tens < seen THEN
        RETURN 'heaped';
    END IF;

    -- Two rows are nearly as often neighbours as equal, and both more often than if spread evenly.
    WITH ordinary AS (
        SELECT value, n, lead(value) OVER () - value AS gap, lead(n) OVER () AS next
        FROM (SELECT unnest(wholes), unnest(counts)::float8) AS listed (value, n)
        WHERE n <= shape.rows / 10
    )
    SELECT sum(n) ^ 2 / ((max(value) - min(value)) / min(step) + 1) AS even,
           sum(n * (n - 1)) AS equal, sum(n * next) FILTER (WHERE gap = step) AS neighbours
    INTO near FROM ordinary, (SELECT min(gap) FROM ordinary) AS least (step);
    RETURN CASE
        WHEN near.equal > greatest(200, 1.1 * near.even)
             AND near.neighbours - near.even >= 0.7 * (near.equal - near.even) THEN 'smooth'
        WHEN wholes[3] < 0 AND wholes[seen] > 0 THEN 'signed'
        WHEN shape.roughness > 0.3 AND shape.rows > 20 * seen
             AND wholes[seen] - wholes[1] < 1.1 * seen THEN 'jagged' END;
END
$$;
